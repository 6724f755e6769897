package asmtest

import (
	"bytes"
	"context"
	"io"
	"runtime/pprof"
	"runtime/trace"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	traceparser "golang.org/x/exp/trace"

	"github.com/weft/weft"
	"github.com/weft/weft/coro"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/stack"
)

var churned atomic.Int64

// churn does every sort of switch, on threads, for about d.
func churn(d time.Duration) {
	scope := coro.NewScope("churn")
	var stop atomic.Bool
	var threads []*weft.Thread
	for i := range 6 {
		threads = append(threads, weft.Go(func() {
			pprof.Do(context.Background(), pprof.Labels("job", "churn"), func(ctx context.Context) {
				for !stop.Load() {
					c := coro.New(scope, func() {
						for range 20 {
							churned.Store(churnBody())
							coro.Yield(scope)
							weft.Yield()
						}
						trace.Log(ctx, "churn", "inside")
						weft.Go(func() {}).Join()
						coro.Yield(scope)
					})
					for range 21 {
						c.Run()
						c.Freeze()
					}
					if c.Close(); i == 0 {
						time.Sleep(100 * time.Microsecond)
					}
				}
			})
		}))
	}
	weft.Sleep(d)
	stop.Store(true)
	for _, th := range threads {
		th.Join()
	}
}

//go:noinline
func churnBody() (sum int64) {
	for i := range int64(5000) {
		sum += i * i
	}
	return sum
}

func TestCPUProfileParses(t *testing.T) {
	testkit.Eventually(t, "a sample falls in a continuation", func() bool {
		var out bytes.Buffer
		if err := pprof.StartCPUProfile(&out); err != nil {
			t.Fatal(err)
		}
		churn(200 * time.Millisecond)
		pprof.StopCPUProfile()
		p, err := profile.Parse(&out)
		if err != nil {
			t.Fatal(err)
		}
		found := false
		for _, s := range p.Sample {
			if !strings.HasSuffix(s.Location[0].Line[0].Function.Name, ".churnBody") {
				continue
			}
			found = true
			outermost := s.Location[len(s.Location)-1].Line
			if name := outermost[len(outermost)-1].Function.Name; !strings.Contains(name, "weft/stack.") || !slices.Equal(s.Label["job"], []string{"churn"}) {
				t.Errorf("a sample ends in %s, with labels %v", name, s.Label)
			}
		}
		return found
	})
}

// The parser checks each goroutine's states and each thread's goroutines.
func TestExecutionTraceParses(t *testing.T) {
	testkit.During(t, func() { churn(10 * time.Millisecond) }) // so that it starts and stops mid-switch
	for range 3 {
		var out bytes.Buffer
		if err := trace.Start(&out); err != nil {
			t.Fatal(err)
		}
		logged := 0
		var regionOn []traceparser.GoID
		weft.Go(func() {
			trace.Log(t.Context(), "churn", "inside")
			trace.WithRegion(t.Context(), "across waits", func() {
				go stack.Compact()
				churn(30 * time.Millisecond)
			})
		}).Join()
		trace.Stop()
		reader, err := traceparser.NewReader(&out)
		for err == nil {
			var e traceparser.Event
			if e, err = reader.ReadEvent(); err != nil {
				break
			}
			switch e.Kind() {
			case traceparser.EventLog:
				logged++
			case traceparser.EventRegionBegin, traceparser.EventRegionEnd:
				regionOn = append(regionOn, e.Goroutine())
			}
		}
		if err != io.EOF || logged == 0 || len(regionOn) != 2 || regionOn[0] != regionOn[1] {
			t.Fatal(err, logged, regionOn)
		}
	}
}

func TestGoroutineProfileDuringSwitches(t *testing.T) {
	testkit.BusyCollector(t)
	testkit.During(t, func() { churn(10 * time.Millisecond) })
	for i := range testkit.Scale(30, 6) {
		var out bytes.Buffer
		pprof.Lookup("goroutine").WriteTo(&out, i%2*2)
		if i%2 == 0 {
			if p, err := profile.Parse(&out); err != nil || len(p.Sample) == 0 {
				t.Fatal(err)
			}
		} else if text := out.String(); strings.Contains(text, "unknown pc") || !strings.Contains(text, "goroutine ") {
			t.Fatal(text)
		}
	}
}
