package task

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/park"
)

// InvokeAll submits fns, waits until all have settled, and returns their futures in
// the same order. One's failure does not stop the others, and is not InvokeAll's. If
// ctx ends or the caller is interrupted, it cancels and interrupts those that are
// unfinished, and returns the futures with that error. The tasks see ctx's values.
func InvokeAll[T any](ctx context.Context, e *Executor, fns ...func(context.Context) (T, error)) ([]*Future[T], error) {
	values := valuesFor(ctx, fns)
	futures := make([]*Future[T], len(fns))
	for i, fn := range fns {
		f := new(Future[T])
		if futures[i] = f; ctx.Err() != nil {
			f.m.outcome.Store(cancellation)
		} else {
			f.submit(e, (*submitted[T])(f), values, fn)
		}
	}
	w := &park.Wait{Interruptible: true, Context: ctx}
	err := ctx.Err()
	for i := len(futures) - 1; i >= 0 && err == nil; i-- { // the last is likely to end last
		err = futures[i].m.await(w)
	}
	if err != nil {
		for _, f := range futures {
			f.Cancel(true)
		}
	}
	return futures, err
}

// InvokeAny submits fns and returns the first successful result, or if all fail the
// first error. It also returns if ctx ends or the caller is interrupted. It cancels
// and interrupts the tasks that are unfinished, and does not wait for them. The
// tasks see ctx's values. It panics if there are none.
func InvokeAny[T any](ctx context.Context, e *Executor, fns ...func(context.Context) (T, error)) (value T, err error) {
	if len(fns) == 0 {
		panic("task: InvokeAny needs at least one function")
	}
	values := valuesFor(ctx, fns)
	r := &race[T]{judge: thread.Current()}
	r.left.Store(int64(len(fns)))
	var racers []*racer[T]
	defer func() {
		for _, c := range racers {
			c.future.Cancel(true)
		}
	}()
	for _, fn := range fns {
		if r.over() || ctx.Err() != nil {
			break
		}
		c := &racer[T]{race: r}
		if !c.future.submit(e, c, values, fn) {
			c.report()
		}
		racers = append(racers, c)
	}
	w := &park.Wait{Interruptible: true, Context: ctx}
	if err := w.Until(r.judge, r.over); err != nil {
		return value, err
	}
	if f := r.winner.Load(); f != nil {
		return f.value, nil
	}
	return value, r.failure.Load().err
}

// valuesFor returns the parent of the tasks' contexts. It checks fns before any starts.
func valuesFor[T any](ctx context.Context, fns []func(context.Context) (T, error)) context.Context {
	if slices.ContainsFunc(fns, func(fn func(context.Context) (T, error)) bool { return fn == nil }) {
		panic(nilFunction)
	}
	return context.WithoutCancel(ctx)
}

// A race is one call of InvokeAny.
type race[T any] struct {
	judge   *thread.Thread
	left    atomic.Int64 // tasks that have not failed
	winner  atomic.Pointer[Future[T]]
	failure atomic.Pointer[outcome]
}

func (r *race[T]) over() bool { return r.winner.Load() != nil || r.left.Load() == 0 }

// A racer is the thread.Job of one of its tasks.
type racer[T any] struct {
	future Future[T]
	race   *race[T]
}

func (c *racer[T]) Entry() uintptr { return codeOf(c.future.fn) }
func (c *racer[T]) interrupt()     { (*submitted[T])(&c.future).interrupt() }

func (c *racer[T]) Run() {
	defer c.report()
	(*submitted[T])(&c.future).Run()
}

func (c *racer[T]) report() {
	r, decided := c.race, false
	if o := c.future.m.outcome.Load(); o == success {
		decided = r.winner.CompareAndSwap(nil, &c.future)
	} else if o != cancellation {
		r.failure.CompareAndSwap(nil, o)
		decided = r.left.Add(-1) == 0
	}
	if decided {
		r.judge.Signal(thread.Wakeup)
	}
}
