package task

import (
	"context"
	"time"

	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/park"
)

// A Future is the result of a task, which settles once: it succeeds, fails or is
// cancelled. Its methods are safe for concurrent use.
type Future[T any] struct {
	m     member
	ctx   lazyContext
	fn    func(context.Context) (T, error)
	value T
}

// Submit starts fn on a new thread of e. Its context ends when it is interrupted
// through its future or e, or returns. A panic in fn is its failure, a
// [*weft.PanicError]. If e has been shut down, the future has failed with [ErrRejected].
func Submit[T any](e *Executor, fn func(context.Context) (T, error)) *Future[T] {
	f := new(Future[T])
	f.submit(e, (*submitted[T])(f), context.Background(), fn)
	return f
}

// submit reports whether the task has started.
func (f *Future[T]) submit(e *Executor, job thread.Job, values context.Context, fn func(context.Context) (T, error)) bool {
	if fn == nil {
		panic(nilFunction)
	}
	f.m.task.Job, f.ctx.parent, f.fn = job, values, fn
	err := e.start(&f.m)
	if err != nil {
		f.m.outcome.Store(outcomeOf(err))
	}
	return err == nil
}

// Get waits until f settles, and returns what the task returned, or [ErrCanceled].
// If the caller is interrupted first it returns [weft.ErrInterrupted], and the task
// goes on.
func (f *Future[T]) Get() (T, error) { return f.get(&park.Wait{Interruptible: true}) }

// GetTimeout is Get that gives up with [weft.ErrTimeout] after d.
func (f *Future[T]) GetTimeout(d time.Duration) (T, error) {
	return f.get(&park.Wait{Interruptible: true, Deadline: thread.After(thread.Current().Home().Clock, d)})
}

// GetContext is Get that ignores interrupts, and gives up when ctx ends.
func (f *Future[T]) GetContext(ctx context.Context) (T, error) {
	return f.get(&park.Wait{Context: ctx})
}

func (f *Future[T]) get(w *park.Wait) (value T, err error) {
	if err := f.m.await(w); err != nil {
		return value, err
	}
	o := f.m.outcome.Load()
	if o != cancellation {
		value = f.value
	}
	return value, o.err
}

// await waits until the future m has settled. Its thread's end is the wake-up.
func (m *member) await(w *park.Wait) error {
	if m.outcome.Load() != nil {
		return nil
	}
	me := thread.Current()
	if m.thread() == me {
		panic("task: a task waited for its own future")
	}
	return w.Join(me, m.task.Thread, m.settled)
}

// thread is for a future that has not settled.
func (m *member) thread() *thread.Thread {
	if m.task.Thread == nil {
		panic("task: use of a Future that was not made by Submit")
	}
	return m.task.Thread
}

func (m *member) settled() bool {
	if m.outcome.Load() == nil && m.thread().Ended() { // a simulation may end a thread before it begins
		m.outcome.CompareAndSwap(nil, outcomeOf(ErrExited))
	}
	return m.outcome.Load() != nil
}

// State returns Running, Succeeded, Failed or Canceled.
func (f *Future[T]) State() State {
	if !f.m.settled() {
		return Running
	}
	return f.m.outcome.Load().state
}

// Cancel settles f as cancelled, and reports false if it had settled already. The
// task's result is dropped, and a task that has not begun never does. If interrupt
// is set, the task's context ends and its thread is interrupted.
func (f *Future[T]) Cancel(interrupt bool) bool {
	if f.m.settled() || !f.m.outcome.CompareAndSwap(nil, cancellation) {
		return false
	}
	if interrupt {
		(*submitted[T])(f).interrupt()
	}
	f.m.task.Thread.WakeJoiners()
	return true
}

// submitted is a Future as a thread.Job.
type submitted[T any] Future[T]

func (f *submitted[T]) Entry() uintptr { return codeOf(f.fn) }

func (f *submitted[T]) Run() {
	err := ErrExited
	defer f.finish(&err)
	if f.m.outcome.Load() == nil && !f.m.task.Skipped() {
		f.value, err = f.fn(&f.ctx)
	}
}

func (f *submitted[T]) finish(err *error) {
	if *err == ErrExited {
		if value := recover(); value != nil {
			*err = panicError(value)
		}
	}
	f.ctx.release()
	if !f.m.outcome.CompareAndSwap(nil, outcomeOf(*err)) {
		f.value = *new(T)
	} else if f.m.task.Foreign() { // its thread may have more to do
		f.m.task.Thread.WakeJoiners()
	}
}

func (f *submitted[T]) interrupt() {
	f.ctx.cancel(ErrCanceled)
	f.m.task.Interrupt(false)
}
