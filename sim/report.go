package sim

import (
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/weft/weft/internal/chain"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/stack"
)

const (
	module       = "github.com/weft/weft"
	shownFrames  = 6
	shownThreads = 20
)

// stuck adds to err the lock chains and the places of the threads that are left.
func (s *simulation) stuck(err error) error {
	if s.failure.Load() != nil {
		return err // it comes too late to be shown
	}
	leak := s.main.thread.Ended()
	actors := slices.DeleteFunc(s.oldestFirst(), func(a *actor) bool {
		return a.process.crashed || leak && a.process != s.main.process
	})
	threads := make([]*thread.Thread, len(actors))
	for i, a := range actors {
		threads[i] = a.thread
	}
	var b strings.Builder
	chains := chain.Find(slices.Values(threads))
	for _, c := range chains[:min(len(chains), shownThreads)] {
		b.WriteString("\n" + c.Text(s.nameOf, s.describe))
	}
	for _, a := range actors[:min(len(actors), shownThreads)] {
		fmt.Fprintf(&b, "\n%v is %v", a, a.thread.State())
		if r := a.thread.Resource(); r != nil {
			b.WriteString(" for " + s.describe(r))
		}
		b.WriteString(a.place())
	}
	if more := len(actors) - shownThreads; more > 0 {
		fmt.Fprintf(&b, "\nand %d more threads", more)
	}
	return fmt.Errorf("%w, at %v%s", err, s.elapsed(), b.String())
}

func (s *simulation) nameOf(t *thread.Thread) string {
	if t.Home().Simulation != thread.Simulation(s) || actorOf(t) == nil {
		return t.String() + ", which is outside the simulation"
	}
	if a := actorOf(t); a.process.crashed {
		return a.String() + ", which has crashed"
	}
	return actorOf(t).String()
}

var address = regexp.MustCompile(`[ @]?0x[0-9a-f]+`)

// describe leaves out IDs and addresses, which differ in a replay.
func (s *simulation) describe(r thread.Resource) string {
	if t, ok := r.(*thread.Thread); ok {
		return "the end of " + s.nameOf(t)
	}
	return address.ReplaceAllString(thread.Describe(r), "")
}

// place says where a is, in two lines for each frame.
func (a *actor) place() string {
	pcs := a.thread.Stack().Callers()
	if a.thread == thread.Current() {
		pcs = callers()
	}
	if text := place(pcs); text != "" {
		return text
	}
	f := runtime.FuncForPC(a.entry)
	file, line := f.FileLine(a.entry)
	edge := "start"
	if a.thread.Stack().Started() {
		edge = "end"
	}
	return fmt.Sprintf("\n\tthe %s of %s\n\t\t%s:%d", edge, f.Name(), file, line)
}

func callersPlace() string { return place(callers()) }

func callers() []uintptr {
	pcs := make([]uintptr, 64)
	return pcs[:runtime.Callers(2, pcs)]
}

var ownFunction = regexp.MustCompile(`^` + regexp.QuoteMeta(module) + `(/(sim|park|task|wsync|wnet|coro))?\.`)

// place shows the innermost frames that are not weft's.
func place(pcs []uintptr) string {
	frames := slices.DeleteFunc(stack.Frames(pcs), func(f runtime.Frame) bool { return ownFunction.MatchString(f.Function) })
	var b strings.Builder
	for _, f := range frames[:min(len(frames), shownFrames)] {
		fmt.Fprintf(&b, "\n\t%s\n\t\t%s:%d", f.Function, f.File, f.Line)
	}
	return b.String()
}
