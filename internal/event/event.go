// Package event carries reports from the engine to whoever observes it. An event
// that nobody observes costs one load.
package event

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A Kind says what happened.
type Kind uint8

// The kinds of event.
const (
	ThreadStart  Kind = iota // a thread began to run
	ThreadEnd                // a thread's function ended
	SubmitFailed             // a scheduler refused a thread
	Pinned                   // a thread kept its OS thread through a long wait
	HandOver                 // a thread stopped unseen, and its carrier's queue moved on
	Dropped                  // a suspended continuation was collected unclosed
	Sweep                    // the sweeper froze stacks or retired hosts

	// These come only while thread.SetSampling is in force.
	SampledStart
	SampledEnd
	SampledWait // a thread has gone on after a wait
	SampledYield
	kinds
)

var names = [kinds]string{
	"thread start", "thread end", "submit failed", "pinned", "hand-over", "dropped", "sweep",
	"sampled start", "sampled end", "sampled wait", "sampled yield",
}

func (k Kind) String() string { return names[k] }

// An Event is one report. Fields that do not apply to its kind are zero.
type Event struct {
	Kind      Kind
	Time      time.Time
	Thread    uint64 // the thread's ID
	Name      string // the thread's name, or a dropped continuation's scope's
	Carrier   string
	Reason    string // why the thread was pinned or handed over
	Operation string // what it waited in
	Duration  time.Duration
	Stack     []uintptr // for runtime.CallersFrames
	Entry     uintptr   // the address of the thread's function
	Err       error     // the scheduler's refusal

	// These describe a sample.
	Weight    int           // how many like it it stands for
	Resource  string        // what the wait was for
	Contended bool          // whether that is a lock
	Holder    uint64        // the ID of the thread that held it at first
	Latency   time.Duration // the part of Duration for which the thread was ready to run

	// These describe a sweep.
	Frozen, Retired int // stacks and hosts
}

type observer struct {
	kinds uint32
	fn    func(Event)
}

var (
	changing  sync.Mutex
	observers atomic.Pointer[[]*observer]
	observed  atomic.Uint32
)

// Observe calls fn with each event of the given kinds until stop is called.
func Observe(fn func(Event), kinds ...Kind) (stop func()) {
	o := &observer{fn: fn}
	for _, k := range kinds {
		o.kinds |= 1 << k
	}
	change(func(all []*observer) []*observer { return append(all, o) })
	return func() {
		change(func(all []*observer) []*observer {
			return slices.DeleteFunc(all, func(other *observer) bool { return other == o })
		})
	}
}

func change(edit func([]*observer) []*observer) {
	changing.Lock()
	defer changing.Unlock()
	var all []*observer
	if old := observers.Load(); old != nil {
		all = slices.Clone(*old)
	}
	all = edit(all)
	var kinds uint32
	for _, o := range all {
		kinds |= o.kinds
	}
	observers.Store(&all)
	observed.Store(kinds)
}

// Observed reports whether an event of kind k is worth making.
func Observed(k Kind) bool { return observed.Load()&(1<<k) != 0 }

// ObservedEither is Observed(a) || Observed(b), in one load.
func ObservedEither(a, b Kind) bool { return observed.Load()&(1<<a|1<<b) != 0 }

// Emit stamps e with the time and gives it to its observers.
func Emit(e Event) {
	if !Observed(e.Kind) {
		return
	}
	e.Time = time.Now()
	for _, o := range *observers.Load() {
		if o.kinds&(1<<e.Kind) != 0 {
			o.fn(e)
		}
	}
}
