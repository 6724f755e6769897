package task_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/sim"
	"github.com/weft/weft/task"
	"github.com/weft/weft/wsync"
)

var (
	background = context.Background()
	errBoom    = errors.New("boom")
)

// everywhere runs test on a plain goroutine, on a virtual thread, and under many
// simulated schedules.
func everywhere(t *testing.T, test func(t *testing.T)) {
	t.Run("goroutine", test)
	t.Run("thread", func(t *testing.T) { weft.Go(func() { test(t) }).Join() })
	t.Run("sim", func(t *testing.T) { simulated(t, test) })
}

func simulated(t *testing.T, test func(t *testing.T)) {
	sim.Config{Seeds: testkit.Scale(60, 6), Parallel: 1}.Test(t, func() { test(t) })
}

func is(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got error %v, want %v", got, want)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

type job = func(context.Context) (int, error)

func returns(v int) job   { return func(context.Context) (int, error) { return v, nil } }
func fails(err error) job { return func(context.Context) (int, error) { return 0, err } }

func sleeps(context.Context) (int, error) { return 0, weft.Sleep(time.Hour) }

func watches(ctx context.Context) (int, error) { return 0, weft.SleepContext(ctx, time.Hour) }

// after is then, once gate has opened. It ignores cancellation.
func after(gate *wsync.Latch, then job) job {
	return func(ctx context.Context) (int, error) {
		gate.WaitContext(background)
		return then(ctx)
	}
}

// until waits in a way that also works in a simulation.
func until(cond func() bool) {
	for !cond() {
		weft.SleepContext(background, 50*time.Microsecond)
	}
}

func waiting(th *weft.Thread) func() bool {
	return func() bool { return th.State() == weft.StateWaiting }
}

func TestJoinGivesResults(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		s := task.Open(background)
		defer s.Close()
		var th *weft.Thread
		number := task.Fork(s, returns(7))
		text := task.Fork(s, func(context.Context) (string, error) { return "x", nil })
		s.Go(func(context.Context) error { th = weft.Current(); return nil })
		testkit.Panics(t, "before Join", func() { number.Result() })
		is(t, s.Join(), nil)
		n, err := number.Result()
		x, _ := text.Result()
		equal(t, fmt.Sprint(n, x, err, number.State()), "7x<nil> succeeded")
		equal(t, th.State(), weft.StateTerminated)
		equal(t, th.IsVirtual(), true)
		is(t, s.Context().Err(), nil)
		s.Close()
		is(t, s.Context().Err(), context.Canceled)
	})
}

func TestScopeMisuse(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		s := task.Open(background)
		weft.Go(func() {
			testkit.Panics(t, "did not open", func() { s.Join() })
			testkit.Panics(t, "did not open", s.Close)
		}).Join()
		testkit.Panics(t, "nil function", func() { s.Go(nil) })
		is(t, s.Join(), nil)
		testkit.Panics(t, "joined or closed", func() { s.Join() })
		testkit.Panics(t, "joined or closed", func() { task.Fork(s, returns(1)) })
		s.Close()
		s.Close()
		s = task.Open(background)
		s.Close()
		testkit.Panics(t, "joined or closed", func() { task.Fork(s, returns(1)) })
		testkit.Panics(t, "joined or closed", func() { s.Join() })
		testkit.Panics(t, "not made by Open", func() { task.Fork(new(task.Scope), returns(1)) })
		testkit.Panics(t, "at least 1", func() { task.Limit(0) })
	})
}

func TestSubtasksFork(t *testing.T) {
	for _, opts := range [][]task.Option{nil, {task.Limit(1)}, {task.Limit(3)}} {
		everywhere(t, func(t *testing.T) {
			s := task.Open(background, opts...)
			defer s.Close()
			var count atomic.Int32
			var spread func(depth int)
			spread = func(depth int) {
				s.Go(func(context.Context) error {
					if weft.Yield(); depth > 0 {
						spread(depth - 1)
						spread(depth - 1)
					}
					count.Add(1)
					return nil
				})
			}
			spread(5)
			is(t, s.Join(), nil)
			equal(t, count.Load(), 63)
		})
	}
}

func TestFirstFailureCancels(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		s := task.Open(background)
		defer s.Close()
		var cause error
		sleeper, watcher := task.Fork(s, sleeps), task.Fork(s, watches)
		late := task.Fork(s, func(ctx context.Context) (int, error) {
			watches(ctx)
			cause = context.Cause(ctx)
			return 9, nil
		})
		failed := task.Fork(s, fails(errBoom))
		until(s.Canceled)
		never := task.Fork(s, func(context.Context) (int, error) { panic("started after the cancel") })
		is(t, s.Join(), errBoom)
		is(t, cause, errBoom)
		is(t, failed.Err(), errBoom)
		equal(t, failed.State(), task.Failed)
		for _, sub := range []*task.Subtask[int]{sleeper, watcher, late, never} {
			v, err := sub.Result()
			is(t, err, task.ErrUnavailable)
			equal(t, v, 0)
			equal(t, sub.State(), task.Unavailable)
		}
	})
}

func explode(context.Context) (int, error) { panic(errBoom) }

func TestPanicAndGoexitAreFailures(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		s := task.Open(background)
		defer s.Close()
		task.Fork(s, explode)
		err := s.Join()
		is(t, err, errBoom)
		if p, ok := errors.AsType[*weft.PanicError](err); !ok || !strings.Contains(string(p.Stack), "explode") {
			t.Errorf("%v does not have the panic's stack", err)
		}
		s = task.Open(background)
		defer s.Close()
		s.Go(func(context.Context) error { runtime.Goexit(); return nil })
		is(t, s.Join(), task.ErrExited)
	})
}

func TestCancellationIsSticky(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		s := task.Open(background)
		defer s.Close()
		s.Go(func(context.Context) error {
			for range 3 {
				is(t, weft.Sleep(time.Hour), weft.ErrInterrupted)
				equal(t, weft.Interrupted(), true)
			}
			_, err := wsync.NewChan[int](0).Recv()
			is(t, err, weft.ErrInterrupted)
			is(t, weft.SleepContext(background, time.Microsecond), nil) // how a clean-up waits
			return nil
		})
		s.Cancel()
		is(t, s.Join(), task.ErrCanceled)
	})
}

func TestCloseWaitsThroughInterrupt(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		s, gate, owner, done := task.Open(background), wsync.NewLatch(1), weft.Current(), false
		task.Fork(s, after(gate, func(context.Context) (int, error) { done = true; return 0, nil }))
		helper := weft.Go(func() {
			until(waiting(owner))
			owner.Interrupt()
			weft.Sleep(time.Millisecond)
			gate.CountDown()
		})
		s.Close()
		equal(t, done, true)
		equal(t, weft.Interrupted(), true)
		helper.Join()
	})
}

func TestInterruptedJoin(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		s, owner, ended := task.Open(background), weft.Current(), false
		defer s.Close()
		s.Go(func(context.Context) error {
			defer func() { weft.Yield(); ended = true }()
			owner.Interrupt()
			return weft.Sleep(time.Hour)
		})
		equal(t, s.Join(), weft.ErrInterrupted)
		equal(t, ended, true)
		equal(t, weft.Interrupted(), false)
	})
}

func TestJoinContext(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		ctx, cancel := weft.WithTimeout(background, time.Millisecond)
		defer cancel()
		s := task.Open(background)
		defer s.Close()
		task.Fork(s, sleeps)
		weft.Current().Interrupt()
		is(t, s.JoinContext(ctx), context.DeadlineExceeded)
		equal(t, weft.Interrupted(), true)
	})
}

func TestTimeoutWhileOwnerIsBusy(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		s := task.Open(background, task.Timeout(2*time.Millisecond))
		defer s.Close()
		var ended atomic.Bool
		s.Go(func(ctx context.Context) error {
			defer ended.Store(true)
			weft.Sleep(time.Hour)
			is(t, ctx.Err(), context.DeadlineExceeded)
			equal(t, context.Cause(ctx), weft.ErrTimeout)
			return nil
		})
		until(func() bool { return ended.Load() || !sim.Active() && s.Canceled() })
		equal(t, s.Join(), weft.ErrTimeout)
	})
}

func TestTimeoutCountsFromOpen(t *testing.T) {
	test := func(t *testing.T) {
		began := weft.Now()
		s := task.Open(background, task.Timeout(time.Minute))
		defer s.Close()
		deadline, _ := s.Context().Deadline()
		equal(t, deadline.Sub(began), time.Minute)
		sub := task.Fork(s, returns(1))
		weft.Sleep(2 * time.Minute)
		equal(t, s.Join(), weft.ErrTimeout)
		equal(t, sub.State(), task.Succeeded)

		s = task.Open(background, task.Timeout(time.Minute))
		defer s.Close()
		task.Fork(s, fails(errBoom))
		weft.Sleep(2 * time.Minute)
		equal(t, s.Join(), errBoom)
	}
	simulated(t, test)
	synctest.Test(t, test)
}

func TestContextCancelsScope(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		ctx, cancel := context.WithCancelCause(context.WithValue(background, errBoom, 5))
		s := task.Open(ctx)
		defer s.Close()
		s.Go(func(ctx context.Context) error {
			derived, stop := context.WithCancel(ctx)
			defer stop()
			equal(t, ctx.Value(errBoom), 5)
			weft.Sleep(time.Hour)
			weft.SleepContext(derived, time.Hour)
			equal(t, context.Cause(derived), errBoom)
			return nil
		})
		cancel(errBoom)
		err := s.Join()
		is(t, err, errBoom)
		is(t, err, context.Canceled)

		s = task.Open(ctx)
		defer s.Close()
		s.Go(func(context.Context) error { t.Error("started in a context that had ended"); return nil })
		is(t, s.Join(), errBoom)
	})
}

func TestCancelReachesBusyOwnersScope(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		outer := task.Open(background)
		defer outer.Close()
		outer.Go(func(ctx context.Context) error {
			inner, ended := task.Open(ctx), wsync.NewLatch(1)
			defer inner.Close()
			inner.Go(func(context.Context) error {
				defer ended.CountDown()
				outer.Go(func(context.Context) error { return errBoom })
				return weft.Sleep(time.Hour)
			})
			ended.WaitContext(background)
			is(t, inner.Join(), errBoom)
			late := task.Open(ctx)
			defer late.Close()
			is(t, late.Join(), errBoom)
			return nil
		})
		is(t, outer.Join(), errBoom)
	})
}

func TestLimit(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		s := task.Open(background, task.Limit(3))
		defer s.Close()
		var now, most, finished atomic.Int32
		for i := range int32(20) {
			s.Go(func(context.Context) error {
				if n := now.Add(1); n > most.Load() {
					most.Store(n)
				}
				weft.Sleep(100 * time.Microsecond)
				now.Add(-1)
				finished.Add(1)
				return nil
			})
			if ahead := i + 1 - finished.Load(); ahead > 3 {
				t.Errorf("the owner is %d forks ahead", ahead)
			}
		}
		is(t, s.Join(), nil)
		equal(t, finished.Load(), 20)
		if most.Load() > 3 || sim.Active() && most.Load() != 3 {
			t.Errorf("%d ran at once", most.Load())
		}
	})
}

func TestLimitedForkGivesUp(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		s, gate, owner := task.Open(background, task.Limit(1)), wsync.NewLatch(1), weft.Current()
		defer s.Close()
		task.Fork(s, after(gate, returns(1)))
		canceller := weft.Go(func() { until(waiting(owner)); s.Cancel() })
		queued := task.Fork(s, explode)
		gate.CountDown()
		is(t, s.Join(), task.ErrCanceled)
		equal(t, queued.State(), task.Unavailable)
		canceller.Join()

		s = task.Open(background, task.Limit(1))
		defer s.Close()
		task.Fork(s, sleeps)
		owner.Interrupt()
		task.Fork(s, explode)
		equal(t, s.Join(), weft.ErrInterrupted)
	})
}

func violates(t *testing.T, fn func()) {
	t.Helper()
	defer func() {
		t.Helper()
		err, _ := recover().(error)
		is(t, err, weft.ErrStructure)
	}()
	fn()
}

func TestOutOfOrderClose(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		var order []int
		var scopes []*task.Scope
		for i := range 3 {
			s := task.Open(background)
			s.Go(func(context.Context) error { weft.Sleep(time.Hour); order = append(order, i); return nil })
			scopes = append(scopes, s)
		}
		violates(t, scopes[0].Close)
		equal(t, fmt.Sprint(order), "[2 1 0]")
		scopes[1].Close()
		equal(t, thread.Current().OpenScope(), nil)
	})
}

func TestThreadClosesItsScopes(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		ended := 0
		weft.Go(func() {
			for range 2 {
				task.Open(background).Go(func(context.Context) error { weft.Sleep(time.Hour); ended++; return nil })
			}
		}).Join()
		equal(t, ended, 2)
	})
}

func TestScopedValuesAreInherited(t *testing.T) {
	user := weft.NewScopedValue[string]()
	get := func(context.Context) (string, error) { v, _ := user.Get(); return v, nil }
	for _, opts := range [][]task.Option{nil, {task.Factory(weft.Platform().Factory())}} {
		everywhere(t, func(t *testing.T) {
			user.With("ann", func() {
				s, e := task.Open(background, opts...), task.NewExecutor(opts...)
				defer s.Close()
				defer e.Close()
				nested := func(ctx context.Context) (string, error) {
					inner := task.Open(ctx, opts...)
					defer inner.Close()
					sub := task.Fork(inner, get)
					inner.Join()
					return sub.Result()
				}
				all := task.Fork(s, func(ctx context.Context) (string, error) {
					var rebound string
					user.With("bob", func() { rebound, _ = nested(ctx) })
					inherited, _ := nested(ctx)
					return rebound + " " + inherited, nil
				})
				is(t, s.Join(), nil)
				got, _ := all.Result()
				equal(t, got, "bob ann")
				got, _ = task.Submit(e, get).Get()
				equal(t, got, "")
			})
		})
	}
}

func TestBindingsMustNest(t *testing.T) {
	v := weft.NewScopedValue[int]()
	everywhere(t, func(t *testing.T) {
		s := task.Open(background)
		v.With(1, func() {
			violates(t, func() { task.Fork(s, returns(1)) })
			violates(t, s.Close)
		})
		ended := false
		violates(t, func() {
			v.With(1, func() {
				task.Open(background).Go(func(context.Context) error { weft.Sleep(time.Hour); ended = true; return nil })
			})
		})
		equal(t, ended, true)
		testkit.Panics(t, "the real trouble", func() {
			v.With(1, func() { task.Open(background); panic("the real trouble") })
		})
		_, bound := v.Get()
		equal(t, bound, false)
		equal(t, thread.Current().OpenScope(), nil)
	})
}

func TestTreeOfContainers(t *testing.T) {
	e := task.NewExecutor(task.Name("pool"))
	defer e.Close()
	path, _ := task.Submit(e, func(ctx context.Context) (path []string, _ error) {
		a := task.Open(ctx, task.Name("a"))
		defer a.Close()
		b := task.Open(ctx, task.Name("b"))
		defer b.Close()
		owner := thread.Current()
		b.Go(func(context.Context) error {
			equal(t, thread.Current().Container().Owner, owner)
			equal(t, strings.Contains(runtime.FuncForPC(thread.Current().Entry()).Name(), "TestTreeOfContainers"), true)
			for c := thread.Current().Container(); c != nil; c = c.Parent {
				path = append(path, c.String())
			}
			return nil
		})
		err := b.Join()
		return path, err
	}).Get()
	if want := []string{"scope b", "scope a", "executor pool"}; !slices.Equal(path, want) {
		t.Errorf("got %q, want %q", path, want)
	}
}

func TestSubtaskWithoutThreadFails(t *testing.T) {
	refusing := weft.Virtual().Scheduler(weft.SchedulerFunc(func(weft.Runnable) error { return errBoom })).Factory()
	for _, factory := range []weft.Factory{refusing, func(func()) *weft.Thread { return nil }} {
		for _, limit := range []int{1, 5} {
			s := task.Open(background, task.Factory(factory), task.Limit(limit), task.WithJoiner(task.AwaitAll()))
			first, second := task.Fork(s, returns(1)), task.Fork(s, returns(2))
			is(t, s.Join(), nil)
			is(t, first.Err(), task.ErrRejected)
			is(t, second.Err(), task.ErrRejected)
			s.Close()
		}
	}
}

func TestLongLivedScopeForgetsSubtasks(t *testing.T) {
	s := task.Open(background)
	defer s.Close()
	first := weak.Make(task.Fork(s, returns(1)))
	testkit.Eventually(t, "the first subtask is collected", func() bool {
		for range 100 {
			task.Fork(s, returns(1))
		}
		runtime.GC()
		return first.Value() == nil
	})
}

func TestForkNeverYieldsUnderCustomScheduler(t *testing.T) {
	var loop weft.Loop
	ran := 0
	weft.Virtual().Scheduler(&loop).Start(func() {
		s := task.Open(background)
		defer s.Close()
		for range 500 {
			s.Go(func(context.Context) error { ran++; return nil })
		}
		equal(t, ran, 0)
		s.Join()
	})
	loop.Run(time.Hour)
	equal(t, ran, 500)
}

func TestForkAllocatesOnce(t *testing.T) {
	testkit.NeedAssembly(t)
	nothing := func(context.Context) error { return nil }
	round := func(forks int) float64 {
		return testing.AllocsPerRun(200, func() {
			s := task.Open(background)
			for range forks {
				s.Go(nothing)
			}
			s.Join()
			s.Close()
		})
	}
	weft.Go(func() {
		if allocs := round(10); allocs > 12 {
			t.Errorf("a scope of 10 subtasks made %v allocations", allocs)
		}
	}).Join()
}
