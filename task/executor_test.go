package task_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"
	"time"
	"weak"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/task"
	"github.com/weft/weft/wsync"
)

func errOf(_ int, err error) error { return err }

func TestThreadPerTask(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		e := task.NewExecutor(task.Factory(weft.Virtual().Numbered("w-", 5).Factory()))
		defer e.Close()
		for i := range 3 {
			name, err := task.Submit(e, func(context.Context) (string, error) { return weft.Current().Name(), nil }).Get()
			is(t, err, nil)
			equal(t, name, fmt.Sprint("w-", 5+i))
		}
	})
}

func TestRejection(t *testing.T) {
	var closed task.Executor
	closed.Close()
	declining := task.NewExecutor(task.Factory(func(func()) *weft.Thread { return nil }))
	refusing := task.NewExecutor(task.Factory(weft.Virtual().Scheduler(weft.SchedulerFunc(func(weft.Runnable) error { return errBoom })).Factory()))
	for _, e := range []*task.Executor{&closed, declining, refusing} {
		f := task.Submit(e, explode)
		equal(t, f.State(), task.Failed)
		is(t, errOf(f.Get()), task.ErrRejected)
		equal(t, f.Cancel(true), false)
		is(t, errOf(task.InvokeAny(background, e, explode, explode)), task.ErrRejected)
		e.Close()
	}
	testkit.Panics(t, "options of a scope", func() { task.NewExecutor(task.Limit(1)) })
}

func TestFactoryThatWraps(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		gate := wsync.NewLatch(1)
		e := task.NewExecutor(task.Factory(func(fn func()) *weft.Thread {
			return weft.Virtual().Unstarted(func() { fn(); gate.Wait() })
		}))
		is(t, errOf(task.Submit(e, returns(1)).Get()), nil)
		gate.CountDown()
		e.Close()
		e = task.NewExecutor(task.Factory(func(func()) *weft.Thread { return weft.Virtual().Unstarted(func() {}) }))
		is(t, errOf(task.Submit(e, returns(1)).Get()), task.ErrExited)
		e.Close()
	})
}

func TestShutdown(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		e, gate := task.NewExecutor(), wsync.NewLatch(1)
		equal(t, e.IsTerminated(), false)
		awaiter := weft.Go(func() {
			is(t, e.AwaitTermination(), nil)
			equal(t, e.IsTerminated(), true)
		})
		patient := task.Submit(e, func(context.Context) (int, error) { return 1, gate.Wait() })
		sleeper, watcher := task.Submit(e, sleeps), task.Submit(e, watches)
		e.Shutdown()
		gate.CountDown()
		is(t, errOf(patient.Get()), nil)
		equal(t, e.IsShutdown(), true)
		equal(t, e.IsTerminated(), false)
		ctx, cancel := weft.WithTimeout(background, time.Millisecond)
		defer cancel()
		is(t, e.AwaitTerminationContext(ctx), context.DeadlineExceeded)
		e.ShutdownNow()
		is(t, errOf(sleeper.Get()), weft.ErrInterrupted)
		is(t, errOf(watcher.Get()), context.Canceled)
		awaiter.Join()
	})
}

func TestSubmitRacingClose(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		e := task.NewExecutor()
		var ran, accepted atomic.Int32
		var submitters wsync.WaitGroup
		for range 3 {
			submitters.Go(func() {
				for range 20 {
					f := task.Submit(e, func(context.Context) (int, error) { weft.Yield(); ran.Add(1); return 0, nil })
					if f.State() != task.Failed {
						accepted.Add(1)
					}
				}
			})
		}
		weft.Yield()
		e.Close()
		atClose := ran.Load()
		submitters.Wait()
		equal(t, accepted.Load(), atClose)
		e.Close()
	})
}

func TestInterruptedClose(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		e := task.NewExecutor()
		f := task.Submit(e, func(ctx context.Context) (int, error) {
			sleeps(ctx)
			return 3, weft.Sleep(time.Millisecond) // unlike a subtask's, its flag is cleared
		})
		weft.Current().Interrupt()
		e.Close()
		equal(t, weft.Interrupted(), true)
		equal(t, f.State(), task.Succeeded)
	})
}

func TestFutureSettles(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		e, gate := task.NewExecutor(), wsync.NewLatch(1)
		defer e.Close()
		is(t, errOf(task.Submit(e, fails(errBoom)).Get()), errBoom)
		_, panicked := errors.AsType[*weft.PanicError](errOf(task.Submit(e, explode).Get()))
		equal(t, panicked, true)

		f := task.Submit(e, after(gate, returns(8)))
		equal(t, errOf(f.GetTimeout(time.Millisecond)), weft.ErrTimeout)
		weft.Current().Interrupt()
		equal(t, errOf(f.Get()), weft.ErrInterrupted)
		ctx, cancel := context.WithCancel(background)
		cancel()
		is(t, errOf(f.GetContext(ctx)), context.Canceled)
		equal(t, f.State(), task.Running)
		gate.CountDown()
		v, _ := f.Get()
		equal(t, v, 8)
		equal(t, f.Cancel(true), false)
		equal(t, f.State(), task.Succeeded)

		kept, _ := task.Submit(e, func(ctx context.Context) (context.Context, error) { return ctx, ctx.Err() }).Get()
		is(t, kept.Err(), context.Canceled)
	})
}

func TestCancel(t *testing.T) {
	for _, interrupt := range []bool{false, true} {
		everywhere(t, func(t *testing.T) {
			e, begun, gate, ended := task.NewExecutor(), wsync.NewLatch(1), wsync.NewLatch(1), false
			f := task.Submit(e, func(ctx context.Context) (int, error) {
				begun.CountDown()
				gate.WaitContext(background)
				equal(t, weft.Interrupted(), interrupt)
				equal(t, ctx.Err() != nil, interrupt)
				ended = true
				return 5, nil
			})
			var getters wsync.WaitGroup
			for range 3 {
				getters.Go(func() { equal(t, errOf(f.Get()), task.ErrCanceled) })
			}
			begun.Wait()
			equal(t, f.Cancel(interrupt), true)
			equal(t, f.Cancel(interrupt), false)
			getters.Wait()
			gate.CountDown()
			e.Close()
			v, err := f.Get()
			equal(t, fmt.Sprint(v, err, f.State(), ended), "0 task: context canceled canceled true")
		})
	}
}

func TestWaitingForOneself(t *testing.T) {
	e, futures := task.NewExecutor(), wsync.NewChan[*task.Future[int]](1)
	f := task.Submit(e, func(context.Context) (int, error) {
		self, _ := futures.Recv()
		testkit.Panics(t, "its own future", func() { self.Get() })
		testkit.Panics(t, "its own executor", e.Close)
		return 0, nil
	})
	futures.Send(f)
	e.Close()
}

func TestInvokeAll(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		e := task.NewExecutor()
		defer e.Close()
		fromContext := func(ctx context.Context) (int, error) { return ctx.Value(e).(int), nil }
		futures, err := task.InvokeAll(context.WithValue(background, e, 3), e, delayed(time.Millisecond, returns(1)), fails(errBoom), fromContext)
		is(t, err, nil)
		var got []any
		for _, f := range futures {
			state := f.State()
			v, err := f.Get()
			got = append(got, state, v, err)
		}
		equal(t, fmt.Sprint(got), "[succeeded 1 <nil> failed 0 boom succeeded 3 <nil>]")

		ctx, cancel := weft.WithTimeout(background, time.Millisecond)
		defer cancel()
		for range 2 { // the second time it has ended already
			futures, err = task.InvokeAll(ctx, e, sleeps, watches)
			is(t, err, context.DeadlineExceeded)
			equal(t, fmt.Sprint(futures[0].State(), futures[1].State()), "canceled canceled")
		}
		weft.Current().Interrupt()
		_, err = task.InvokeAll(background, e, sleeps)
		equal(t, err, weft.ErrInterrupted)
	})
}

func TestInvokeAny(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		e, gate := task.NewExecutor(), wsync.NewLatch(1)
		defer e.Close()
		v, err := task.InvokeAny(background, e, after(gate, returns(1)), sleeps, explode, returns(6), watches)
		gate.CountDown()
		is(t, err, nil)
		equal(t, v, 6)
		is(t, errOf(task.InvokeAny(background, e, fails(errBoom), explode)), errBoom)
		ctx, cancel := weft.WithTimeout(background, time.Millisecond)
		defer cancel()
		is(t, errOf(task.InvokeAny(ctx, e, sleeps, fails(errBoom))), context.DeadlineExceeded)
		testkit.Panics(t, "at least one", func() { task.InvokeAny[int](background, e) })
	})
}

func TestIdleExecutorKeepsNoResults(t *testing.T) {
	e := task.NewExecutor()
	defer e.Close()
	result := func() weak.Pointer[[1024]byte] {
		v, _ := task.Submit(e, func(context.Context) (*[1024]byte, error) { return new([1024]byte), nil }).Get()
		return weak.Make(v)
	}()
	testkit.Eventually(t, "the result is collected", func() bool {
		runtime.GC()
		return result.Value() == nil
	})
}
