package weft

import (
	"time"

	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/stack"
)

// Now returns the time on the caller's clock, which is real time outside a simulation.
func Now() time.Time { return thread.Current().Home().Clock.Now() }

// A Timer is a call that AfterFunc has scheduled.
type Timer struct {
	timer thread.Timer
	clock thread.Clock
}

// AfterFunc starts a virtual thread that runs fn once d has passed on the caller's
// clock. Setting and stopping a timer take constant time.
func AfterFunc(d time.Duration, fn func()) *Timer {
	home := inheritedHome(stack.Here())
	pending := newThread(home, fn)
	t := &Timer{clock: home.Clock}
	t.timer.When = thread.After(t.clock, d)
	t.timer.Alarm.Func = func() { pending.Start(stack.Here()) }
	t.clock.Start(&t.timer)
	return t
}

// Stop cancels the timer, and reports whether that kept its thread from starting.
func (t *Timer) Stop() bool { return t.clock.Stop(&t.timer) }
