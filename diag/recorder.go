package diag

import (
	"bytes"
	"cmp"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"sync"
	"time"

	"github.com/google/pprof/profile"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/event"
)

const (
	defaultEvents = 1 << 15
	gaugePeriod   = 100 * time.Millisecond
	mostGauges    = 6000
)

// RecordOptions change what a recording has.
type RecordOptions struct {
	// Events is the size of the ring, in which the newest overwrite the oldest.
	// Pins, hand-overs and collections have another of a quarter the size, so that
	// waits do not crowd them out. The default is 32768.
	Events int
	// NoCPU leaves Go's CPU profiler, of which there is one, for others to use.
	NoCPU bool
}

// A Recorder is a recording in progress.
type Recorder struct {
	start         time.Time
	sampled, rare ring[*event.Event]
	collections   ring[Event]
	gauges        ring[Gauge]
	cpu           bytes.Buffer
	profiling     bool
	notes         []string
	stops         []func()
	finish        func() *Recording
}

// StartRecording records this program until Stop. A busy program's starts, ends and
// waits are sampled, at a thousand or two a second, and a quiet one's are all kept.
func StartRecording(o RecordOptions) *Recorder {
	if o.Events < 0 {
		panic("diag: RecordOptions.Events is negative")
	}
	r := &Recorder{start: time.Now()}
	r.finish = sync.OnceValue(r.stop)
	r.sampled.size = cmp.Or(o.Events, defaultEvents)
	r.rare.size, r.collections.size, r.gauges.size = r.sampled.size/4+1, r.sampled.size/4+1, mostGauges
	if !o.NoCPU {
		if err := pprof.StartCPUProfile(&r.cpu); err != nil {
			r.notes = append(r.notes, "There are no CPU samples: "+err.Error()+".")
		} else {
			r.profiling = true
		}
	}
	r.stops = []func(){
		r.pollGauges(),
		event.Observe(func(e event.Event) { r.rare.add(&e) }, event.Pinned, event.HandOver),
		event.Observe(func(e event.Event) { r.sampled.add(&e) }, event.SampledStart, event.SampledEnd, event.SampledWait, event.SampledYield),
		startSampling(),
	}
	return r
}

// Stop ends the recording and returns it. A second call returns the same.
func (r *Recorder) Stop() *Recording { return r.finish() }

func (r *Recorder) pollGauges() (stop func()) {
	var gc debug.GCStats
	debug.ReadGCStats(&gc)
	poll := func() {
		scheduler, heap := weft.SchedulerStats(), readHeap()
		r.gauges.add(Gauge{time.Since(r.start), scheduler.Mounted, scheduler.Queued, heap.bytes})
		if seen := gc.NumGC; heap.collections > seen {
			debug.ReadGCStats(&gc)
			for i := min(int(gc.NumGC-seen), len(gc.Pause)) - 1; i >= 0; i-- {
				r.collections.add(Event{Kind: EventCollection, At: max(gc.PauseEnd[i].Sub(r.start)-gc.Pause[i], 0), Duration: gc.Pause[i], Weight: 1})
			}
		}
	}
	stopPolling := every(gaugePeriod, poll)
	return func() {
		stopPolling()
		poll()
	}
}

// every calls fn, on a goroutine, at once and then after each rest. stop waits for it.
func every(rest time.Duration, fn func()) (stop func()) {
	quit, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for {
			fn()
			select {
			case <-time.After(rest):
			case <-quit:
				return
			}
		}
	}()
	return func() {
		close(quit)
		<-done
	}
}

func (r *Recorder) stop() *Recording {
	for _, stop := range r.stops {
		stop()
	}
	rec := &Recording{Process: readInfo(), Start: r.start, Duration: time.Since(r.start), Notes: r.notes}
	if r.profiling {
		pprof.StopCPUProfile()
	}
	rec.Gauges, _ = r.gauges.all()
	rec.Events, rec.Overwritten = r.collections.all()
	table := newStackTable()
	for _, events := range []*ring[*event.Event]{&r.sampled, &r.rare} {
		kept, overwritten := events.all()
		rec.Overwritten += overwritten
		for _, e := range kept {
			// One from a synctest bubble has the bubble's time.
			if end := e.Time.Sub(r.start); end >= 0 {
				rec.Events = append(rec.Events, recorded(e, end, table))
			}
		}
	}
	slices.SortStableFunc(rec.Events, func(a, b Event) int { return cmp.Compare(a.At, b.At) })
	if r.cpu.Len() > 0 {
		if p, err := profile.Parse(&r.cpu); err != nil {
			rec.Notes = append(rec.Notes, "The CPU samples were unreadable: "+err.Error()+".")
		} else {
			for _, s := range p.Sample {
				rec.CPU = append(rec.CPU, Sample{s.Value[0], time.Duration(s.Value[1]), stackOfSample(s)})
			}
		}
	}
	return rec
}

var eventKinds = map[event.Kind]EventKind{
	event.SampledStart: EventStart, event.SampledEnd: EventEnd, event.SampledWait: EventPark, event.SampledYield: EventYield,
	event.Pinned: EventPin, event.HandOver: EventHandOver,
}

func recorded(e *event.Event, end time.Duration, table *stackTable) Event {
	out := Event{
		Kind: eventKinds[e.Kind], At: end - e.Duration, Duration: e.Duration, Latency: e.Latency, Weight: max(e.Weight, 1),
		Thread: e.Thread, Name: e.Name, Resource: e.Resource, Holder: e.Holder, Reason: e.Reason, Carrier: e.Carrier,
	}
	if e.Contended {
		out.Kind = EventContention
	}
	if e.Entry != 0 {
		out.Stack = *table.ofEntry(e.Entry)
	} else {
		out.Stack = *table.resolve(e.Stack)
	}
	return out
}
