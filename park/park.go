// Package park makes threads wait: for their permit, a condition, a time or a
// context. It wakes them through their driver, and knows nothing of carriers.
// Programs use packages weft and wsync, not this one.
package park

import (
	"context"
	"sync"

	"github.com/weft/weft/internal/thread"
)

// ErrInterrupted and ErrTimeout are why a wait gives up.
var (
	ErrInterrupted error = &waitError{"weft: interrupted", context.Canceled}
	ErrTimeout     error = &waitError{"weft: timed out", context.DeadlineExceeded}
)

type waitError struct {
	text string
	like error
}

func (e *waitError) Error() string        { return e.text }
func (e *waitError) Is(target error) bool { return target == e.like }

// Timeout implements net.Error's method.
func (e *waitError) Timeout() bool { return e == ErrTimeout }

// A Wait says when to give up waiting. The zero Wait never does.
type Wait struct {
	Deadline      int64 // on the waiter's clock (see thread.After), or 0
	Context       context.Context
	Interruptible bool
	Entering      bool // the thread shows as blocked, and not as waiting
	Blocker       *thread.Blocker
}

// Until suspends the caller, t, until done reports true or w gives up. Whoever
// makes done true must then send t a thread.Wakeup. A true done wins over an error.
func (w *Wait) Until(t *thread.Thread, done func() bool) (err error) {
	if done() {
		return nil
	}
	if err = w.Check(t); err != nil {
		return err
	}
	a := w.arm(t)
	for {
		t.Await(a.signals)
		if done() {
			break
		}
		if err = w.Check(t); err != nil {
			break
		}
	}
	a.disarm(t)
	return err
}

// Join is Until for a condition that holds, at the latest, when target has ended.
func (w *Wait) Join(t, target *thread.Thread, done func() bool) error {
	w.Blocker = &thread.Blocker{Resource: target}
	joining := target.AddJoiner(t)
	err := w.Until(t, done)
	joining.Leave()
	return err
}

// Permit suspends the caller, t, until it has the permit, is interrupted or w gives
// up, or for no reason. It leaves the interrupt flag alone.
func (w *Wait) Permit(t *thread.Thread) {
	a := w.arm(t)
	t.Await(a.signals | thread.Permit | thread.Interrupt)
	a.disarm(t)
}

// Check returns the error with which w would give up now. If that is
// ErrInterrupted it clears the flag of the caller, t.
func (w *Wait) Check(t *thread.Thread) error {
	if w.Interruptible && t.TakeInterrupt() {
		return ErrInterrupted
	}
	if w.Context != nil {
		if err := w.Context.Err(); err != nil {
			return err
		}
	}
	if w.Deadline != 0 && t.Home().Clock.Nanotime() >= w.Deadline {
		return ErrTimeout
	}
	return nil
}

// armed is what will wake a waiter to give up.
type armed struct {
	timer   *thread.Timer
	watcher *watcher
	signals thread.Wait
}

var timers = sync.Pool{New: func() any { return new(thread.Timer) }}

func (w *Wait) arm(t *thread.Thread) armed {
	a := armed{signals: thread.Wakeup}
	if w.Interruptible {
		a.signals |= thread.Interrupt
	}
	if w.Entering {
		a.signals |= thread.Entering
	}
	if w.Deadline != 0 {
		a.signals |= thread.Timed
		if s := t.Simulated(); s != nil {
			a.timer = &s.Timer
		} else {
			a.timer = timers.Get().(*thread.Timer)
		}
		a.timer.When, a.timer.Alarm.Thread = w.Deadline, t
		t.Home().Clock.Start(a.timer)
	}
	if w.Context != nil {
		a.watcher = watch(w.Context, t)
	}
	t.SetBlocker(w.Blocker)
	return a
}

func (a armed) disarm(t *thread.Thread) {
	t.SetBlocker(nil)
	if a.timer != nil {
		t.Home().Clock.Stop(a.timer)
		if t.Simulated() == nil {
			*a.timer = thread.Timer{}
			timers.Put(a.timer)
		}
	}
	if a.watcher != nil {
		a.watcher.leave()
	}
}
