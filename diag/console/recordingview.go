package console

import (
	"cmp"
	"slices"

	"github.com/weft/weft/diag"
	"github.com/weft/weft/internal/thread"
)

const (
	timelineSteps = 100
	mostMarks     = 300  // of each kind; the longest are kept
	flameDetail   = 1000 // a frame with less than this fraction of the whole is left out
	deepestFlame  = 128
)

// A recordingView has a size that does not depend on the recording's.
type recordingView struct {
	Report *diag.Report `json:"report"`
	Gauges []diag.Gauge `json:"gauges"`
	// Rates has the events a second of each kind, in each step of the timeline.
	Rates map[diag.EventKind][]float64 `json:"rates"`
	Marks map[diag.EventKind][]mark    `json:"marks"`
	CPU   *flame                       `json:"cpu"`
	Waits *flame                       `json:"waits"`
}

// A mark is an event that the timeline shows by itself.
type mark struct {
	diag.Event
	Site diag.Frame `json:"site"`
}

func viewOf(r *diag.Recording) *recordingView {
	report := r.Report()
	report.Hot = firstOf(report.Hot, pageSize)
	for _, costs := range []*[]diag.Cost{&report.Locks, &report.Pins, &report.HandOvers, &report.Waits} {
		*costs = firstOf(*costs, pageSize)
	}
	v := &recordingView{
		Report: report, Gauges: append([]diag.Gauge{}, r.Gauges...), CPU: &flame{Name: "all"}, Waits: &flame{Name: "all"},
		Rates: map[diag.EventKind][]float64{}, Marks: map[diag.EventKind][]mark{},
	}
	for _, kind := range []diag.EventKind{diag.EventStart, diag.EventPark, diag.EventContention, diag.EventYield} {
		v.Rates[kind] = make([]float64, timelineSteps)
	}
	step := max(r.Duration/timelineSteps, 1)
	for _, e := range r.Events {
		if rates := v.Rates[e.Kind]; rates != nil {
			rates[min(max(e.At/step, 0), timelineSteps-1)] += float64(e.Weight) / step.Seconds()
		}
		switch e.Kind {
		case diag.EventContention, diag.EventPin, diag.EventHandOver, diag.EventCollection:
			v.Marks[e.Kind] = append(v.Marks[e.Kind], mark{e, e.Stack.Site()})
		}
		if e.Kind == diag.EventPark || e.Kind == diag.EventContention {
			v.Waits.add(e.Stack, float64(e.Duration)*float64(e.Weight))
		}
	}
	for kind, marks := range v.Marks {
		slices.SortStableFunc(marks, func(a, b mark) int { return cmp.Compare(b.Duration, a.Duration) })
		v.Marks[kind] = firstOf(marks, mostMarks)
	}
	for _, s := range r.CPU {
		v.CPU.add(s.Stack, float64(s.Time))
	}
	v.CPU.prune(v.CPU.Value / flameDetail)
	v.Waits.prune(v.Waits.Value / flameDetail)
	return v
}

func firstOf[T any](s []T, n int) []T { return s[:min(len(s), n)] }

// A flame is a frame of a flame graph.
type flame struct {
	Name     string   `json:"name"`
	Value    float64  `json:"value"` // nanoseconds, with its children's
	Children []*flame `json:"children,omitempty"`
}

func (f *flame) add(s diag.Stack, value float64) {
	f.Value += value
	for _, frame := range slices.Backward(s[max(len(s)-deepestFlame, 0):]) {
		name := thread.ShortName(frame.Function)
		i := slices.IndexFunc(f.Children, func(child *flame) bool { return child.Name == name })
		if i < 0 {
			i, f.Children = len(f.Children), append(f.Children, &flame{Name: name})
		}
		f = f.Children[i]
		f.Value += value
	}
}

func (f *flame) prune(least float64) {
	f.Children = slices.DeleteFunc(f.Children, func(child *flame) bool { return child.Value < least })
	for _, child := range f.Children {
		child.prune(least)
	}
}
