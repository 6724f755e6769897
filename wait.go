package weft

import (
	"context"
	"time"

	"github.com/weft/weft/carrier"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/park"
	"github.com/weft/weft/stack"
)

var (
	// ErrInterrupted ends a wait whose thread was interrupted. It matches context.Canceled.
	ErrInterrupted = park.ErrInterrupted
	// ErrTimeout ends a wait whose time ran out. It matches context.DeadlineExceeded.
	ErrTimeout = park.ErrTimeout
)

// Yield lets the threads that are ready run before the caller. It does nothing
// while the caller is pinned.
func Yield() { thread.Yield() }

// Park waits until the caller has its permit (see [Thread.Unpark]), and takes it. It
// also returns while the interrupt flag is set, and may return for no reason, so
// call it in a loop that checks a condition.
func Park() { thread.Await(thread.Permit | thread.Interrupt) }

// ParkTimeout is Park for at most d.
func ParkTimeout(d time.Duration) {
	if d > 0 {
		me := thread.Current()
		w := park.Wait{Deadline: thread.After(me.Home().Clock, d)}
		w.Permit(me)
	}
}

// ParkContext is Park that also returns when ctx ends. It returns ctx.Err().
func ParkContext(ctx context.Context) error {
	if ctx.Err() == nil {
		w := park.Wait{Context: ctx}
		w.Permit(thread.Current())
	}
	return ctx.Err()
}

// Sleep pauses the caller for at least d, or returns [ErrInterrupted]. With d zero
// it checks the interrupt flag and yields; with d negative it does nothing.
func Sleep(d time.Duration) error { return sleep(d, &park.Wait{Interruptible: true}) }

// SleepContext is Sleep that ignores interrupts, and returns ctx.Err() if ctx ends first.
func SleepContext(ctx context.Context, d time.Duration) error {
	return sleep(d, &park.Wait{Context: ctx})
}

func sleep(d time.Duration, w *park.Wait) error {
	if d < 0 {
		return nil
	}
	me := thread.Current()
	if d == 0 {
		err := w.Check(me)
		if err == nil {
			me.Yield()
		}
		return err
	}
	w.Deadline = thread.After(me.Home().Clock, d)
	if err := w.Until(me, func() bool { return false }); err != ErrTimeout {
		return err
	}
	return nil
}

// Blocking calls fn, which is going to block in Go's own primitives, a system call
// or C. The caller's carrier is handed over first, which spares the other threads
// the wait until weft notices. The caller returns to a carrier at its next wait.
func Blocking(fn func()) {
	if h := stack.Pooled(); h != nil {
		carrier.Detach(h)
	}
	fn()
}
