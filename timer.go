package weft

import (
	"context"
	"time"

	"github.com/weft/weft/internal/homes"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/stack"
)

// Now returns the time on the caller's clock, which is real time outside a simulation.
func Now() time.Time { return thread.Current().Home().Clock.Now() }

// WithTimeout is context.WithTimeout on the caller's clock, so that the same code
// times out in real time in production and in virtual time in a simulation.
func WithTimeout(parent context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	return WithTimeoutCause(parent, d, nil)
}

// WithTimeoutCause is WithTimeout that also gives the context's cause, should it time out.
func WithTimeoutCause(parent context.Context, d time.Duration, cause error) (context.Context, context.CancelFunc) {
	if sim := homes.Simulator(stack.Here()); sim != nil {
		return sim.WithTimeout(parent, d, cause)
	}
	return context.WithTimeoutCause(parent, d, cause)
}

// A Timer is a call that AfterFunc has scheduled.
type Timer struct {
	timer thread.Timer
	clock thread.Clock
}

// AfterFunc starts a virtual thread that runs fn once d has passed on the caller's
// clock. Setting and stopping a timer take constant time.
func AfterFunc(d time.Duration, fn func()) *Timer {
	here := stack.Here()
	home := homes.Inherited(here)
	pending := newThread(home, here, fn)
	t := &Timer{clock: home.Clock}
	t.timer.When = thread.After(t.clock, d)
	t.timer.Alarm.Func = func() { pending.Start(stack.Here()) }
	if _, custom := home.Driver.(*customDriver); custom { // it may run the thread inline, and hold up other timers
		t.timer.Alarm.Func = func() { go func() { pending.Start(stack.Here()) }() }
	}
	t.clock.Start(&t.timer)
	return t
}

// Stop cancels the timer, and reports whether that kept its thread from starting.
func (t *Timer) Stop() bool { return t.clock.Stop(&t.timer) }
