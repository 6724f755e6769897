package diag

import (
	"bytes"
	"runtime"
	"runtime/pprof"
	"strconv"
	"strings"

	"github.com/google/pprof/profile"
)

// Only runtime.Stack tells whose stack is whose, for goroutines that weft has not
// suspended, and it stops the world for some microseconds for each.
const mostGoroutinesToStop = 20_000

// A goroutine is one entry of Go's dump.
type goroutine struct {
	state  string // such as "running" or "chan receive"
	frames string // as text
}

// dumpGoroutines returns the goroutines by ID.
func dumpGoroutines() map[uint64]goroutine {
	var text string
	for size := 64<<10 + 2048*runtime.NumGoroutine(); text == ""; size *= 4 {
		buffer := make([]byte, size)
		if n := runtime.Stack(buffer, true); n < size {
			text = string(buffer[:n])
		}
	}
	return parseGoroutines(text)
}

func parseGoroutines(text string) map[uint64]goroutine {
	all := map[uint64]goroutine{}
	for entry := range strings.SplitSeq(text, "\n\n") {
		// goroutine 7 [chan receive, 2 minutes]:
		header, frames, _ := strings.Cut(entry, "\n")
		number, rest, _ := strings.Cut(strings.TrimPrefix(header, "goroutine "), " ")
		id, err := strconv.ParseUint(number, 10, 64)
		if err != nil {
			continue
		}
		_, state, _ := strings.Cut(rest, "[")
		for _, end := range []string{"]", ",", " labels:", " (scan)"} {
			state, _, _ = strings.Cut(state, end)
		}
		all[id] = goroutine{state, frames}
	}
	return all
}

// blockedIn returns how g waits, or "" if it does not.
func (g goroutine) blockedIn() string {
	switch g.state {
	case "running", "runnable", "preempted", "coroutine":
		return ""
	}
	return strings.Clone(g.state) // not to keep the whole dump alive
}

// stack parses g's frames, and where it was created.
func (g goroutine) stack() (frames Stack, createdAt Frame) {
	var call string
	for line := range strings.Lines(g.frames) {
		place, indented := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "\t")
		if !indented {
			call = place
			continue
		}
		// /src/main.go:12 +0x1d
		colon := strings.LastIndexByte(place, ':')
		if colon < 0 {
			continue
		}
		number, _, _ := strings.Cut(place[colon+1:], " ")
		f := Frame{File: strings.Clone(place[:colon])}
		f.Line, _ = strconv.Atoi(number)
		if creator, ok := strings.CutPrefix(call, "created by "); ok {
			creator, _, _ = strings.Cut(creator, " in goroutine ")
			f.Function = strings.Clone(creator)
			return frames.tidy(), f
		}
		if arguments := strings.LastIndexByte(call, '('); arguments > 0 {
			f.Function = strings.Clone(call[:arguments])
			frames = append(frames, f)
		}
	}
	return frames.tidy(), Frame{}
}

// profileGoroutines calls add with each distinct stack of Go's goroutine profile,
// which names no goroutine, but does not stop the world.
func profileGoroutines(add func(s Stack, count int)) error {
	var raw bytes.Buffer
	if err := pprof.Lookup("goroutine").WriteTo(&raw, 0); err != nil {
		return err
	}
	p, err := profile.Parse(&raw)
	if err != nil {
		return err
	}
	for _, sample := range p.Sample {
		add(stackOfSample(sample).tidy(), int(sample.Value[0]))
	}
	return nil
}
