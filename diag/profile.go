package diag

import (
	"fmt"
	"io"

	"github.com/google/pprof/profile"
)

// WriteProfile writes the threads as a pprof profile, like Go's of goroutines. Each
// sample has the label "state", and the threads' own.
func (d *Dump) WriteProfile(w io.Writer) error {
	b := newProfileBuilder(&profile.ValueType{Type: "threads", Unit: "count"})
	b.TimeNanos = d.Time.UnixNano()
	type key struct {
		group  *Group
		labels string
	}
	samples := map[key]*profile.Sample{}
	for i := range d.Threads {
		t := &d.Threads[i]
		k := key{group: t.Group}
		if len(t.Labels) > 0 {
			k.labels = fmt.Sprintf("%q", t.Labels)
		}
		if samples[k] == nil {
			frames := t.Stack
			if len(frames) == 0 {
				frames = Stack{t.Entry}
			}
			samples[k] = b.add(frames, 0)
			samples[k].Label = map[string][]string{"state": {t.State.String()}}
			for name, value := range t.Labels {
				samples[k].Label[name] = append(samples[k].Label[name], value)
			}
		}
		samples[k].Value[0]++
	}
	return b.Write(w)
}

// WriteProfile writes the CPU samples as a pprof profile, which also serves
// go build -pgo.
func (r *Recording) WriteProfile(w io.Writer) error {
	cpu := &profile.ValueType{Type: "cpu", Unit: "nanoseconds"}
	b := newProfileBuilder(&profile.ValueType{Type: "samples", Unit: "count"}, cpu)
	b.TimeNanos, b.DurationNanos, b.PeriodType = r.Start.UnixNano(), int64(r.Duration), cpu
	for _, s := range r.CPU {
		b.add(s.Stack, s.Count, int64(s.Time))
		b.Period = int64(s.Time) / max(s.Count, 1)
	}
	return b.Write(w)
}

type profileBuilder struct {
	*profile.Profile
	functions map[Frame]*profile.Function
	locations map[string]*profile.Location
}

func newProfileBuilder(types ...*profile.ValueType) *profileBuilder {
	return &profileBuilder{&profile.Profile{SampleType: types}, map[Frame]*profile.Function{}, map[string]*profile.Location{}}
}

func (b *profileBuilder) add(s Stack, values ...int64) *profile.Sample {
	sample := &profile.Sample{Value: values}
	for first, i := 0, 0; i < len(s); i++ {
		if !s[i].Inlined || i == len(s)-1 {
			sample.Location = append(sample.Location, b.location(s[first:i+1]))
			first = i + 1
		}
	}
	b.Sample = append(b.Sample, sample)
	return sample
}

// location returns that of a frame and those inlined into it.
func (b *profileBuilder) location(frames Stack) *profile.Location {
	key := fmt.Sprintf("%#v", frames)
	if b.locations[key] == nil {
		l := &profile.Location{ID: uint64(len(b.Location) + 1)}
		for _, f := range frames {
			l.Line = append(l.Line, profile.Line{Function: b.function(f), Line: int64(f.Line)})
		}
		b.locations[key], b.Location = l, append(b.Location, l)
	}
	return b.locations[key]
}

func (b *profileBuilder) function(f Frame) *profile.Function {
	if f.Line, f.Inlined = 0, false; b.functions[f] == nil {
		fn := &profile.Function{
			ID: uint64(len(b.Function) + 1), Name: f.Function, SystemName: f.Function, Filename: f.File, StartLine: int64(f.StartLine),
		}
		b.functions[f], b.Function = fn, append(b.Function, fn)
	}
	return b.functions[f]
}

func stackOfSample(sample *profile.Sample) (s Stack) {
	for _, l := range sample.Location {
		for i, line := range l.Line {
			if fn := line.Function; fn != nil {
				s = append(s, Frame{fn.Name, fn.Filename, int(line.Line), int(fn.StartLine), i < len(l.Line)-1})
			}
		}
	}
	return s
}
