package sim_test

import (
	"context"
	"errors"
	"math"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/coro"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/sim"
	"github.com/weft/weft/task"
	"github.com/weft/weft/wsync"
)

func lockBoth(first, second sync.Locker) {
	first.Lock()
	defer first.Unlock()
	weft.Sleep(time.Second)
	second.Lock()
	defer second.Unlock()
}

func TestDeadlock(t *testing.T) {
	main := func() {
		var a wsync.Mutex
		var b wsync.ReentrantMutex
		weft.Virtual().Name("ab").Start(func() { lockBoth(&a, &b) })
		weft.Virtual().Name("ba").Start(func() { lockBoth(&b, &a) }).Join()
	}
	err := sim.Run(1, main)
	fails(t, err, sim.ErrDeadlock, "seed 1", "at 1s", "deadlocked chain", "blocked chain", `thread 2 "ab" waits for`, "sim_test.lockBoth")
	if again := sim.Run(1, main); strings.Split(again.Error(), "\n\t\t")[0] != strings.Split(err.Error(), "\n\t\t")[0] {
		t.Errorf("the reports differ:\n%v\n%v", err, again)
	}
	fails(t, sim.Run(1, func() { weft.Sleep(math.MaxInt64) }), sim.ErrDeadlock)
}

func TestLeak(t *testing.T) {
	fails(t, sim.Run(1, func() { weft.Virtual().Name("idler").Start(weft.Park) }), sim.ErrLeak, `"idler" is waiting`)
	fails(t, sim.Run(1, func() { weft.Go(func() { weft.Sleep(time.Hour) }) }), sim.ErrLeak, "sim_test.TestLeak")
	check(t, func() {
		weft.Go(weft.Yield)
		sim.NewNode("server", weft.Park)
	})
}

func TestLimits(t *testing.T) {
	_, err := sim.Config{MaxSteps: 1000}.Run(1, func() {
		for {
			weft.Yield()
		}
	})
	fails(t, err, sim.ErrLimit, "1000 steps", "TestLimits")
	report, err := sim.Config{MaxTime: time.Minute}.Run(1, func() {
		for {
			weft.Sleep(7 * time.Second)
		}
	})
	fails(t, err, sim.ErrLimit, "1m0s")
	if report.Elapsed != time.Minute {
		t.Errorf("%v elapsed", report.Elapsed)
	}
}

func TestFailures(t *testing.T) {
	errBoom := errors.New("boom")
	err := sim.Run(1, func() { weft.Go(func() { panic(errBoom) }).Join() })
	fails(t, err, errBoom, "thread 2", "TestFailures")
	if _, ok := errors.AsType[*weft.PanicError](err); !ok {
		t.Errorf("%v is not a PanicError", err)
	}
	fails(t, sim.Run(1, func() { sim.Failf("bad: %w", errBoom); t.Error("Failf returned") }), sim.ErrFailed, "bad: boom")
	fails(t, sim.Run(1, runtime.Goexit), sim.ErrFailed, "Goexit")
	check(t, func() { weft.Go(runtime.Goexit).Join() })
}

func TestTearDownEndsEveryThread(t *testing.T) {
	for seed := range uint64(20) {
		var threads []*weft.Thread
		deferred := 0
		start := func(fn func()) {
			threads = append(threads, weft.Go(func() {
				defer func() { deferred++ }()
				fn()
			}))
		}
		err := sim.Run(seed, func() {
			start(weft.Park)
			start(func() { defer weft.Park(); defer panic("in a clean-up"); weft.Park() })
			start(func() { defer func() { threads = append(threads, weft.Go(weft.Park)) }(); weft.Park() })
			start(func() {
				task.Open(background).Go(func(context.Context) error { return weft.SleepContext(background, math.MaxInt64) })
				weft.Park()
			})
			start(func() { coro.New(coro.NewScope("nested"), weft.Park).Run() })
			weft.Park()
		})
		fails(t, err, sim.ErrDeadlock)
		if deferred != 5 || len(threads) != 6 {
			t.Errorf("%d deferred calls ran, in %d threads", deferred, len(threads))
		}
		home := (*thread.Thread)(threads[0]).Home()
		for th := range thread.All() {
			if th.Home() == home {
				t.Errorf("%v is left", th)
			}
		}
		threads[0].Unpark()
	}
}

func TestMisuse(t *testing.T) {
	testkit.Panics(t, "outside a simulation", func() { sim.NewNode("a", nil) })
	testkit.Panics(t, "negative", func() { sim.Config{MaxSteps: -1}.Run(1, func() {}) })
	var stale *sim.Node
	for range 2 {
		sim.Run(1, func() {
			testkit.Panics(t, "inside another", func() { sim.Run(1, func() {}) })
			testkit.Panics(t, "already a node", func() { sim.NewNode("main", nil) })
			testkit.Panics(t, "host name", func() { sim.NewNode("a:b", nil) })
			testkit.Panics(t, "cannot crash", sim.CurrentNode().Crash)
			testkit.Panics(t, "probabilities", func() { sim.SetLinks(sim.Link{Loss: math.NaN()}) })
			if stale != nil {
				testkit.Panics(t, "another run", stale.Restart)
			}
			stale = sim.NewNode("a", nil)
		})
	}
}
