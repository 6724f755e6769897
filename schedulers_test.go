package weft_test

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit"
)

func TestPoolHasItsOwnCarriers(t *testing.T) {
	onPool := weft.Virtual().Scheduler(weft.NewPool("batch", 1))
	var names [3]string
	join(t, onPool.Start(func() {
		weft.Sleep(time.Millisecond)
		names[0] = weft.Current().String()
		weft.Go(func() { names[1] = weft.Current().String() }).Join()
		weft.Virtual().Scheduler(weft.DefaultScheduler()).Start(func() { names[2] = weft.Current().String() }).Join()
	}))
	for i, want := range []string{"@batch-1", "@batch-1", "@worker-"} {
		// One that was handed over, or is on the portable engine, is a goroutine.
		if !strings.Contains(names[i], want) && !strings.HasSuffix(names[i], "@goroutine") {
			t.Errorf("%s is not on %s", names[i], want)
		}
	}
	testkit.Panics(t, "from 1 to 4096 carriers", func() { weft.NewPool("none", 0) })
}

func TestPoolTakesAnotherSchedulersThreads(t *testing.T) {
	pool, passed := weft.NewPool("shared", 2), new(atomic.Int32)
	counting := weft.SchedulerFunc(func(r weft.Runnable) error { passed.Add(1); return pool.Execute(r) })
	join(t, weft.Virtual().Scheduler(counting).Start(weft.Yield))
	if passed.Load() != 2 {
		t.Errorf("a start and a yield made %d submissions", passed.Load())
	}
}

func TestPriorities(t *testing.T) {
	p := weft.NewPriorities("p", 1)
	at := func(level int) weft.Builder { return weft.Virtual().Scheduler(p.Level(level)) }
	var order []string
	var threads []*weft.Thread
	join(t, at(weft.MaxPriority).Start(func() {
		for i, level := range []int{0, 7, 3, 7} {
			threads = append(threads, at(level).Start(func() {
				order = append(order, fmt.Sprint(level, ":", i))
				weft.Go(func() { order = append(order, fmt.Sprint(level, ":child")) }).Join()
			}))
		}
	}))
	join(t, threads...)
	if got, want := strings.Join(order, " "), "7:1 7:3 7:child 7:child 3:2 3:child 0:0 0:child"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	testkit.Panics(t, "priority 16", func() { p.Level(16) })
}

func TestPrioritiesKeepToTheirCarriers(t *testing.T) {
	testkit.BusyCollector(t)
	p := weft.NewPriorities("p", 3)
	var running, steps atomic.Int32
	round := func() {
		var threads []*weft.Thread
		for i := range 40 {
			threads = append(threads, weft.Virtual().Scheduler(p.Level(i%4)).Start(func() {
				for j := range 10 {
					if running.Add(1) > 3 {
						t.Error("more threads ran than there are carriers")
					}
					steps.Add(1)
					running.Add(-1)
					weft.Sleep(time.Duration(j%2) * time.Microsecond)
				}
			}))
		}
		join(t, threads...)
	}
	if round(); steps.Load() != 400 {
		t.Errorf("%d steps", steps.Load())
	}
}

func TestCarriersComeBackAfterRetiring(t *testing.T) {
	if testing.Short() {
		t.Skip("takes a second")
	}
	t.Parallel()
	b := weft.Virtual().Scheduler(weft.NewPriorities("p", 1).Level(0))
	join(t, b.Start(func() { weft.Sleep(1100 * time.Millisecond) }))
}

func TestLoopRunsThreadsOnlyInRun(t *testing.T) {
	var wakes atomic.Int32
	loop := &weft.Loop{Wake: func() { wakes.Add(1) }}
	onLoop, log := weft.Virtual().Scheduler(loop), ""
	for _, name := range "ab" {
		onLoop.Start(func() {
			for range 2 {
				log += string(name)
				weft.Yield()
				log += strings.ToUpper(string(name))
				loop.NextFrame()
			}
		})
	}
	for more := true; more; log += "." {
		more = loop.Run(0)
	}
	for range 2 {
		log += fmt.Sprint(loop.Run(time.Hour))
	}
	// Each Run is a frame, so A's wait ends while B is still in the first.
	if want := "a.b.A.B.a.b.A.B...falsefalse"; log != want || wakes.Load() != 1 {
		t.Errorf("got %s and %d wakes, want %s and 1", log, wakes.Load(), want)
	}
	onLoop.Start(func() { testkit.Panics(t, "on a virtual thread", func() { loop.Run(0) }) })
	if loop.Run(0); wakes.Load() != 2 {
		t.Errorf("%d wakes", wakes.Load())
	}
}

func TestLoopKeepsToBudget(t *testing.T) {
	var loop weft.Loop
	stop := false
	weft.Virtual().Scheduler(&loop).Start(func() {
		for !stop {
			weft.Yield()
		}
	})
	began := time.Now()
	if more := loop.Run(2 * time.Millisecond); !more || time.Since(began) < 2*time.Millisecond {
		t.Errorf("Run returned %t after %v", more, time.Since(began))
	}
	if testkit.Assembly() {
		if allocs := testing.AllocsPerRun(1000, func() { loop.Run(0) }); allocs != 0 {
			t.Errorf("a resumption makes %v allocations", allocs)
		}
	}
	if stop = true; loop.Run(time.Hour) {
		t.Error("something is left")
	}
}

func TestLoopCallAndInterrupt(t *testing.T) {
	work := make(chan struct{}, 1)
	loop := &weft.Loop{Wake: func() { work <- struct{}{} }}
	owner := weft.Current()
	th := weft.Go(func() {
		loop.Call(func() {
			if weft.Current() != owner {
				t.Error("the call was not made by Run's goroutine")
			}
			testkit.Panics(t, "in progress", func() { loop.Run(0) })
		})
		testkit.Panics(t, "in the call", func() { loop.Call(func() { panic("in the call") }) })
		weft.Current().Interrupt()
		if err := loop.NextFrame(); !errors.Is(err, weft.ErrInterrupted) {
			t.Errorf("got %v", err)
		}
	})
	for {
		select {
		case <-work:
			loop.Run(time.Hour)
		case <-th.Done():
			return
		}
	}
}

func TestAttachment(t *testing.T) {
	var seen []any
	inline := weft.SchedulerFunc(func(r weft.Runnable) error {
		seen = append(seen, r.Thread().Attachment())
		r.Run()
		return nil
	})
	join(t, weft.Virtual().Scheduler(inline).Attach("first").Start(func() {
		weft.Current().Attach("second")
		weft.Yield()
		weft.Go(func() {})
	}))
	if got := fmt.Sprint(seen); got != "[first second <nil>]" {
		t.Errorf("the scheduler saw %s", got)
	}
}
