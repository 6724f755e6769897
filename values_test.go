package weft_test

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"testing"
	"time"
	"weak"

	"github.com/weft/weft"
	"github.com/weft/weft/coro"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/internal/thread"
)

// wantBound checks v's value, where 0 stands for none.
func wantBound(t *testing.T, v *weft.ScopedValue[int], want int) {
	t.Helper()
	if got, bound := v.Get(); got != want || bound != (want != 0) {
		t.Errorf("got %d, %t; want %d", got, bound, want)
	}
}

func TestScopedValueNests(t *testing.T) {
	v := weft.NewScopedValue[int]()
	test := func() {
		wantBound(t, v, 0)
		v.With(1, func() {
			v.With(2, func() {
				weft.Sleep(time.Millisecond)
				wantBound(t, v, 2)
			})
			testkit.Panics(t, "out", func() { v.With(3, func() { panic("out") }) })
			wantBound(t, v, 1)
			weft.Go(func() { wantBound(t, v, 0) }).Join()
			coro.New(coro.NewScope("inner"), func() { wantBound(t, v, 1) }).Run()
		})
		wantBound(t, v, 0)
	}
	test()
	join(t, weft.Go(test), weft.Go(test), weft.Platform().Start(test))
}

func TestManyScopedValues(t *testing.T) {
	values := make([]*weft.ScopedValue[int], 50)
	for i := range values {
		if values[i] = new(weft.ScopedValue[int]); i%2 == 0 {
			values[i] = weft.NewScopedValue[int]()
		}
	}
	var bind func(n int)
	bind = func(n int) {
		if n < len(values) {
			values[n].With(n+1, func() { bind(n + 1) })
		}
		for i, v := range values {
			if i < n {
				wantBound(t, v, i+1)
			} else {
				wantBound(t, v, 0)
			}
		}
	}
	bind(0)
	values[0].With(1, func() {
		if allocs := testing.AllocsPerRun(100, func() { values[0].Get() }); allocs != 0 {
			t.Errorf("Get makes %v allocations", allocs)
		}
	})
}

func TestBindingsThroughContext(t *testing.T) {
	a, b := weft.NewScopedValue[int](), weft.NewScopedValue[int]()
	var ctx context.Context
	a.With(1, func() { ctx = weft.CarryBindings(t.Context()) })
	if got, bound := a.From(ctx); got != 1 || !bound {
		t.Errorf("From gave %d, %t", got, bound)
	}
	if _, bound := a.From(t.Context()); bound {
		t.Error("a context that carries nothing has a binding")
	}
	b.With(2, func() {
		weft.WithBindings(ctx, func() { wantBound(t, a, 1); wantBound(t, b, 0) })
		weft.WithBindings(t.Context(), func() { wantBound(t, b, 0) })
		wantBound(t, b, 2)
	})
}

func TestYieldOutOfBindingIsCaught(t *testing.T) {
	v, scope := weft.NewScopedValue[int](), coro.NewScope("leaky")
	c := coro.New(scope, func() { v.With(1, func() { coro.Yield(scope) }) })
	join(t, weft.Go(c.Run))
	testkit.Panics(t, "structure violation", c.Run)
}

func TestThreadLocal(t *testing.T) {
	var made atomic.Int32
	l := weft.NewThreadLocal(func() int { return int(made.Add(1)) })
	var zero weft.ThreadLocal[string]
	test := func() {
		first := l.Get()
		weft.Yield()
		if l.Get() != first || zero.Get() != "" {
			t.Error("another thread's value showed through")
		}
		l.Set(-first)
		zero.Set("mine")
		weft.Yield()
		if l.Get() != -first || zero.Get() != "mine" {
			t.Error("a value was lost")
		}
		if l.Remove(); l.Get() <= first {
			t.Error("Get after Remove did not initialise")
		}
	}
	test()
	join(t, weft.Go(test), weft.Go(test), weft.Go(test))
	if made.Load() != 8 {
		t.Errorf("the initialiser ran %d times", made.Load())
	}
}

func TestThreadLocalsEndWithThread(t *testing.T) {
	for _, l := range []*weft.ThreadLocal[*[64]byte]{weft.NewThreadLocal[*[64]byte](nil), weft.NewInheritableThreadLocal[*[64]byte](nil)} {
		var value weak.Pointer[[64]byte]
		th := weft.Go(func() {
			l.Set(new([64]byte))
			value = weak.Make(l.Get())
		})
		join(t, th)
		testkit.Eventually(t, "the value is collected", func() bool {
			runtime.GC()
			return value.Value() == nil
		})
		runtime.KeepAlive(th)
	}
}

func TestInheritableThreadLocal(t *testing.T) {
	l, plain := weft.NewInheritableThreadLocal[int](nil), weft.NewThreadLocal[int](nil)
	sees := func(want int) func() {
		return func() {
			if got := l.Get() + plain.Get(); got != want {
				t.Errorf("got %d, want %d", got, want)
			}
		}
	}
	join(t, weft.Go(func() {
		l.Set(1)
		plain.Set(100)
		child := weft.Virtual().Unstarted(func() {
			sees(1)()
			weft.Go(sees(1)).Join()
			l.Set(3)
		})
		l.Set(2)
		child.Start()
		child.Join()
		weft.Go(l.Remove).Join()
		sees(102)()
		weft.Platform().Start(sees(2)).Join()
		weft.Virtual().InheritLocals(false).Start(sees(0)).Join()
	}))
}

func TestReadingValuesCostsThreadNothing(t *testing.T) {
	v, l := weft.NewScopedValue[int](), weft.NewThreadLocal[int](nil)
	testkit.NeedAssembly(t)
	join(t, weft.Go(func() {
		v.Get()
		l.Get()
		if thread.Current().ExtrasIfAny() != nil {
			t.Error("the thread has grown")
		}
	}))
}

func TestWithTimeoutInRealTime(t *testing.T) {
	errLate := errors.New("late")
	began := time.Now()
	ctx, cancel := weft.WithTimeoutCause(t.Context(), 2*time.Millisecond, errLate)
	defer cancel()
	err := weft.SleepContext(ctx, time.Hour)
	if err != context.DeadlineExceeded || context.Cause(ctx) != errLate || time.Since(began) < 2*time.Millisecond {
		t.Errorf("got %v, caused by %v, after %v", err, context.Cause(ctx), time.Since(began))
	}
}
