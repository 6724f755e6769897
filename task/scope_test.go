package task_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"weak"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/task"
)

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
