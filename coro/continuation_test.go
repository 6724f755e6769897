package coro_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"weak"

	"github.com/weft/weft/coro"
	"github.com/weft/weft/internal/testkit"
)

var outer, inner = coro.NewScope("outer"), coro.NewScope("inner")

type log []string

func (l *log) add(entry ...any) { *l = append(*l, fmt.Sprint(entry...)) }

func (l *log) expect(t *testing.T, want string) {
	t.Helper()
	if got := strings.Join(*l, " "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// residentAndFrozen runs a test twice. The second time, rest freezes.
func residentAndFrozen(t *testing.T, test func(t *testing.T, rest func(*coro.Continuation))) {
	t.Run("resident", func(t *testing.T) { test(t, func(*coro.Continuation) {}) })
	t.Run("frozen", func(t *testing.T) {
		testkit.NeedAssembly(t)
		test(t, func(c *coro.Continuation) {
			if !c.Freeze() {
				t.Error("it did not freeze")
			}
			runtime.GC()
		})
	})
}

func TestRunResumesAfterYield(t *testing.T) {
	residentAndFrozen(t, func(t *testing.T, rest func(*coro.Continuation)) {
		var l log
		c := coro.New(outer, func() {
			for i := range 2 {
				l.add("in", i)
				coro.Yield(outer)
			}
			l.add("end")
		})
		for l.add("new"); !c.Done(); l.add(c.Done()) {
			if c.Run(); !c.Done() {
				rest(c)
			}
		}
		l.expect(t, "new in0 false in1 false end true")
	})
}

func TestMisusePanicsAndHarmsNothing(t *testing.T) {
	var c *coro.Continuation
	steps := 0
	c = coro.New(outer, func() {
		testkit.Panics(t, "already running", c.Run)
		testkit.Panics(t, "is running", c.Close)
		testkit.Panics(t, `scope "inner"`, func() { coro.Yield(inner) })
		var other sync.WaitGroup
		other.Go(func() {
			testkit.Panics(t, "already running", c.Run)
			testkit.Panics(t, `scope "outer"`, func() { coro.Yield(outer) })
		})
		other.Wait()
		steps++
		coro.Yield(outer)
		steps++
	})
	c.Run()
	c.Run()
	if steps != 2 || !c.Done() {
		t.Errorf("%d steps, done %v", steps, c.Done())
	}
	testkit.Panics(t, "finished", c.Run)
	testkit.Panics(t, `scope "outer"`, func() { coro.Yield(outer) })
	testkit.Panics(t, "nil scope", func() { coro.Yield(nil) })
	testkit.Panics(t, "needs a scope", func() { coro.New(nil, func() {}) })
	testkit.Panics(t, "a body", func() { coro.New(outer, nil) })
	testkit.Panics(t, "not made by New", new(coro.Continuation).Run)
	testkit.Panics(t, "nil", (*coro.Continuation)(nil).Run)
}

func TestRacingRunnersTakeTurns(t *testing.T) {
	testkit.BusyCollector(t)
	inside := 0
	c := coro.New(outer, func() {
		for {
			inside++
			coro.Yield(outer)
		}
	})
	var won atomic.Int64
	var runners sync.WaitGroup
	for i := range 3 {
		runners.Go(func() {
			if i == 0 {
				runtime.LockOSThread()
			}
			for n := range testkit.Scale(5000, 500) {
				func() {
					defer func() { _ = recover() }()
					c.Run()
					won.Add(1)
				}()
				if n%7 == 0 {
					c.Freeze()
					c.Trace()
				}
			}
		})
	}
	runners.Wait()
	if int64(inside) != won.Load() || inside == 0 {
		t.Errorf("%d runs succeeded, and the body counted %d", won.Load(), inside)
	}
}

func TestYieldThroughNestedContinuations(t *testing.T) {
	residentAndFrozen(t, func(t *testing.T, rest func(*coro.Continuation)) {
		var l log
		innermost := coro.New(inner, func() {
			l.add("a")
			coro.Yield(outer)
			l.add("b")
			coro.Yield(inner)
			l.add("c")
		})
		middle := coro.New(inner, func() {
			innermost.Run()
			l.add("middle")
			innermost.Run()
		})
		c := coro.New(outer, middle.Run)
		c.Run()
		rest(c)
		l.add("out")
		testkit.Panics(t, "already running", innermost.Run)
		c.Run()
		l.expect(t, "a out b middle c")
		if !c.Done() || !middle.Done() || !innermost.Done() {
			t.Error("not all are done")
		}
	})
}

func TestRepeatedYieldsThroughNestingUseNoMoreStack(t *testing.T) {
	c := coro.New(outer, coro.New(inner, func() {
		for {
			coro.Yield(outer)
		}
	}).Run)
	defer c.Close()
	c.Run()
	first := len(c.Trace())
	for range 1000 {
		c.Run()
	}
	if last := len(c.Trace()); last != first {
		t.Errorf("%d frames grew to %d", first, last)
	}
}

func TestPanicReachesRun(t *testing.T) {
	var l log
	value := errors.New("thrown")
	c := coro.New(outer, func() {
		defer l.add("outer")
		coro.New(inner, func() {
			defer l.add("inner")
			coro.Yield(outer)
			panic(value)
		}).Run()
	})
	c.Run()
	defer func() {
		if got := recover(); got != value || !c.Done() {
			t.Errorf("recovered %v, done %v", got, c.Done())
		}
		l.expect(t, "inner outer")
	}()
	c.Run()
}

func TestGoexitReachesRun(t *testing.T) {
	var l log
	c := coro.New(outer, func() {
		defer l.add("body")
		runtime.Goexit()
	})
	var caller sync.WaitGroup
	caller.Go(func() {
		defer l.add("caller")
		c.Run()
		l.add("survived")
	})
	caller.Wait()
	l.add(c.Done())
	coro.New(outer, func() { l.add("reused") }).Run()
	l.expect(t, "body caller true reused")
}

//go:noinline
func waitInner() { coro.Yield(outer) }

//go:noinline
func runInner() { coro.New(inner, func() { waitInner() }).Run() }

func TestTrace(t *testing.T) {
	residentAndFrozen(t, func(t *testing.T, rest func(*coro.Continuation)) {
		c := coro.New(outer, runInner)
		if frames := c.Trace(); frames != nil {
			t.Error("new:", frames)
		}
		c.Run()
		rest(c)
		var names []string
		for _, f := range c.Trace() {
			names = append(names, f.Function[strings.LastIndexByte(f.Function, '.')+1:])
		}
		if at := slices.Index(names, "waitInner"); at < 0 || slices.Index(names, "runInner") < at {
			t.Error("suspended:", names)
		}
		c.Run()
		if frames := c.Trace(); frames != nil {
			t.Error("done:", frames)
		}
	})
}

func TestClose(t *testing.T) {
	residentAndFrozen(t, func(t *testing.T, rest func(*coro.Continuation)) {
		var l log
		nested := coro.New(inner, func() {
			defer func() {
				coro.Yield(outer)
				coro.Yield(inner)
				l.add("inner ", recover())
			}()
			coro.Yield(outer)
			l.add("resumed")
		})
		c := coro.New(outer, func() {
			defer func() { l.add("outer ", recover()) }()
			nested.Run()
			l.add("resumed")
		})
		c.Run()
		rest(c)
		c.Close()
		c.Close()
		unstarted := coro.New(outer, func() { l.add("ran") })
		unstarted.Close()
		l.add(c.Done(), nested.Done(), unstarted.Done())
		l.expect(t, "inner <nil> outer <nil> true true true")
	})
}

func TestPanicDuringCloseReachesCloser(t *testing.T) {
	c := coro.New(outer, func() {
		defer panic("in a deferred call")
		coro.Yield(outer)
	})
	c.Run()
	testkit.Panics(t, "in a deferred call", c.Close)
	if !c.Done() {
		t.Error("not done")
	}
}

//go:noinline
func newPayload() *[64]int { return &[64]int{63: 7} }

func TestDroppedIsCollectedAndCounted(t *testing.T) {
	if !testkit.Isolated(t) {
		return
	}
	var payload weak.Pointer[[64]int]
	var deferred atomic.Bool
	c := coro.New(outer, func() {
		defer deferred.Store(true)
		p := newPayload()
		payload = weak.Make(p)
		coro.Yield(outer)
		runtime.KeepAlive(p)
	})
	c.Run()
	finished := coro.New(outer, func() { coro.Yield(outer) })
	finished.Run()
	finished.Freeze()
	finished.Run()
	if runtime.GC(); payload.Value() == nil {
		t.Fatal("a suspended stack lost its pointer")
	}
	runtime.KeepAlive(c)
	testkit.Eventually(t, "the drop is counted", func() bool { runtime.GC(); return coro.Dropped() > 0 })
	if testkit.Assembly() {
		testkit.Eventually(t, "the frames are collected", func() bool { runtime.GC(); return payload.Value() == nil })
	}
	if deferred.Load() || coro.Dropped() != 1 {
		t.Errorf("deferred call ran: %v; %d dropped", deferred.Load(), coro.Dropped())
	}
}

func TestRunContextReportsAnOverdueBody(t *testing.T) {
	release := make(chan struct{})
	steps := 0
	c := coro.New(outer, func() {
		steps++
		<-release
		coro.Yield(outer)
		panic("at last")
	})
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	time.AfterFunc(5*time.Millisecond, cancel)
	for c.RunContext(ctx) == nil {
		t.Fatal("it yielded")
	}
	close(release)
	if err := c.RunContext(t.Context()); err != nil || steps != 1 || c.Done() {
		t.Errorf("error %v, %d steps, done %v", err, steps, c.Done())
	}
	testkit.Panics(t, "at last", func() { c.RunContext(t.Context()) })
}

func TestCoroutinePassesValues(t *testing.T) {
	c := coro.NewCoroutine(func(y *coro.Yielder[int, string], n int) string {
		sum := 0
		for ; n != 0; n = y.Yield(fmt.Sprint(sum)) {
			sum += n
		}
		return "total " + fmt.Sprint(sum)
	})
	var l log
	for _, n := range []int{3, 4, 0} {
		out, more := c.Resume(n)
		l.add(out, ":", more)
		c.Freeze()
	}
	l.expect(t, "3:true 7:true total 7:false")
	testkit.Panics(t, "finished", func() { c.Resume(1) })
}

func TestManyContinuationsShareFewHosts(t *testing.T) {
	testkit.BusyCollector(t)
	all := make([]*coro.Continuation, testkit.Scale(3000, 600))
	sum := 0
	for i := range all {
		all[i] = coro.New(outer, func() {
			p := newPayload()
			for range 3 {
				sum += p[63] * i
				coro.Yield(outer)
			}
		})
	}
	for !all[0].Done() {
		for _, c := range all {
			c.Run()
		}
	}
	if n := len(all); sum != 21*n*(n-1)/2 {
		t.Error("wrong sum", sum)
	}
}

func TestSwitchesDoNotAllocate(t *testing.T) {
	testkit.NeedAssembly(t)
	c := coro.New(outer, func() {
		for {
			coro.Yield(outer)
		}
	})
	defer c.Close()
	if n := testing.AllocsPerRun(1000, c.Run); n != 0 {
		t.Error("a round trip allocates", n)
	}
	body := func() { coro.Yield(outer) }
	if n := testing.AllocsPerRun(1000, func() { c := coro.New(outer, body); c.Run(); c.Run() }); n > 1 {
		t.Error("a whole life allocates", n)
	}
}
