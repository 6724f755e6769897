package weft

import (
	"fmt"

	"github.com/weft/weft/carrier"
	"github.com/weft/weft/internal/homes"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/park"
	"github.com/weft/weft/stack"
)

// A Scheduler decides when and where its threads run.
//
// Execute is handed a Runnable when a thread starts, and each time it is ready to
// go on. It may be called from any goroutine or thread. It should arrange for one
// call of Run, now or later, or else return an error, which reaches the thread's
// starter or waker.
//
// A scheduler owns its threads' exclusion, so a thread that blocks in one of Go's
// own primitives holds up whoever called Run.
type Scheduler interface{ Execute(Runnable) error }

// A Runnable is a thread that is ready to run.
type Runnable interface {
	// Run runs the thread on the caller until it next waits, yields or ends. It does
	// nothing unless the thread is ready. It panics on a virtual thread, except
	// inside the Execute that was handed this Runnable.
	Run()
	Thread() *Thread
}

// SchedulerFunc is a function as a Scheduler.
type SchedulerFunc func(Runnable) error

// Execute calls f.
func (f SchedulerFunc) Execute(r Runnable) error { return f(r) }

// DefaultScheduler returns the scheduler of threads that have no other: FIFO with
// work stealing, on one carrier for each processor. A custom scheduler may also
// pass its Runnables to it.
func DefaultScheduler() Scheduler { return builtIn{} }

type builtIn struct{}

func (builtIn) Execute(r Runnable) error {
	go r.Run()
	return nil
}

// defaultScheduler stands in a Builder for homes.Default, which depends on the creator.
var defaultScheduler = new(thread.Home)

func defaultPool() *carrier.Pool { return homes.DefaultPool() }

func homeOf(s Scheduler) *thread.Home {
	if s == (builtIn{}) {
		return defaultScheduler
	}
	if p, ok := s.(*Pool); ok && p.home != nil {
		return p.home
	}
	var clock thread.Clock = thread.GoClock{}
	if stack.Here().CanHost() {
		clock = park.WheelClock{}
		thread.CompactAfterSweeps()
	}
	return &thread.Home{
		Kind:   stack.Kind{Name: "thread", Thread: true, Run: thread.Run},
		Driver: &customDriver{s}, Clock: clock, Virtual: true, Inherited: true,
	}
}

// A customDriver runs each thread as a plain continuation of whoever calls Run.
type customDriver struct{ scheduler Scheduler }

func (d *customDriver) Start(t *thread.Thread, here *stack.Host) error {
	if here.CanHost() {
		t.Stack().InheritLabels(here)
	}
	return d.Ready(t)
}

func (d *customDriver) Ready(t *thread.Thread) error {
	_, err := d.submit(t, false)
	return err
}

// submit hands t to the scheduler. If deferRun is set and the scheduler runs t
// inline, that is left to the caller, so that yields do not nest without end.
func (d *customDriver) submit(t *thread.Thread, deferRun bool) (deferred bool, err error) {
	me := thread.Current().Extras()
	outer := me.Submission
	defer func() { me.Submission = outer }()
	me.Submission = thread.Submission{Thread: t, DeferRun: deferRun}
	t.Submit()
	err = d.scheduler.Execute((*runnable)(t))
	if err != nil && !t.TakeSubmission() {
		err = nil // it has run all the same
	}
	return me.Submission.Deferred && err == nil, err
}

func (d *customDriver) Suspend(t *thread.Thread, w thread.Wait) {
	t.Notes().Leaving = w
	if kind := &t.Home().Kind; stack.Here().Unencumbered() {
		stack.Suspend(kind)
	} else if !t.WaitIfPinned(w, nil) {
		stack.Escape(stack.Here().Root(), func() { stack.Suspend(kind) })
	}
}

func (d *customDriver) Carrier(*thread.Thread) string {
	if named, ok := d.scheduler.(fmt.Stringer); ok {
		return named.String()
	}
	return "scheduler"
}

type runnable thread.Thread

func (r *runnable) Thread() *Thread { return (*Thread)(r) }

func (r *runnable) Run() {
	t := (*thread.Thread)(r)
	me := thread.Current()
	if s := &me.Extras().Submission; s.Thread == t && s.DeferRun {
		s.Deferred = true
		return
	} else if s.Thread != t && me.Home().Virtual {
		panic("weft: Runnable.Run called on a virtual thread")
	}
	for again := t.TakeSubmission(); again; {
		t.Stack().Resume()
		if w := t.Notes().Leaving; t.Stack().Done() || w != 0 && t.Parked(w) {
			return
		}
		deferred, err := t.Home().Driver.(*customDriver).submit(t, true)
		if err != nil {
			t.Refused(err) // nobody else could be told, or try again: it goes on here
		}
		again = err != nil || deferred && t.TakeSubmission()
	}
}
