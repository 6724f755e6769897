package weft_test

import (
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit"
)

// These test the order in which the default scheduler runs threads.

func TestYieldIsFIFO(t *testing.T) {
	if !oneCarrier(t) {
		return
	}
	var order []int
	join(t, weft.Go(func() {
		var threads []*weft.Thread
		for i := range 3 {
			threads = append(threads, weft.Go(func() {
				order = append(order, i)
				weft.Yield()
				order = append(order, 10+i)
			}))
		}
		join(t, threads...)
	}))
	if !slices.Equal(order, []int{0, 1, 2, 10, 11, 12}) {
		t.Error(order)
	}
}

func TestTreeOfThreadsDoesNotUnfoldBreadthFirst(t *testing.T) {
	if !oneCarrier(t) {
		return
	}
	const depth, leaves = 5, 100_000
	var live, most, ended atomic.Int64
	var grow func(depth int)
	grow = func(depth int) {
		most.Store(max(most.Load(), live.Add(1)))
		weft.Go(func() {
			for range 10 * min(depth, 1) {
				grow(depth - 1)
			}
			if live.Add(-1); depth == 0 {
				ended.Add(1)
			}
		})
	}
	grow(depth)
	testkit.Eventually(t, "the tree ends", func() bool { return ended.Load() == leaves })
	if most.Load() > leaves/2 {
		t.Error(most.Load(), "threads existed at once")
	}
}

func TestEndlessOffspringStarveNobody(t *testing.T) {
	var stop atomic.Bool
	var succeed func()
	succeed = func() {
		if !stop.Load() {
			weft.Go(succeed)
		}
	}
	join(t, weft.Go(func() {
		weft.Go(succeed)
		var crowd []*weft.Thread
		for range 3000 {
			crowd = append(crowd, weft.Go(weft.Yield))
		}
		join(t, crowd...)
	}))
	stop.Store(true)
}

func TestYieldGoesBehindOutsideWork(t *testing.T) {
	if !oneCarrier(t) {
		return
	}
	const outside = 300
	var mounted, submitted atomic.Bool
	ran := 0
	yielder := weft.Go(func() {
		weft.Go(func() {})
		for mounted.Store(true); !submitted.Load(); {
		}
		if weft.Yield(); ran != outside {
			t.Error("the yield overtook", outside-ran)
		}
	})
	testkit.Eventually(t, "it runs", mounted.Load)
	for range outside {
		weft.Go(func() { ran++ })
	}
	submitted.Store(true)
	join(t, yielder)
}

func TestStarterStepsAside(t *testing.T) {
	if testkit.NeedAssembly(t); !testkit.Isolated(t, "GOMAXPROCS=1") {
		return
	}
	// In some rounds the carrier is in a system call or waits for the collector, and in
	// some Go preempts the starter. So it is the majority that tells.
	const rounds = 20
	startMany := func() {
		alone := 0
		for range rounds {
			var threads []*weft.Thread
			for range 600 {
				threads = append(threads, weft.Go(func() {}))
			}
			if threads[0].IsAlive() {
				alone++
			}
			join(t, threads...)
		}
		if alone > rounds/2 {
			t.Errorf("%v let no thread run in %d rounds", weft.Current(), alone)
		}
	}
	startMany()
	join(t, weft.Go(startMany))
}

func TestStarterDoesNotWaitForThreadsThatCompute(t *testing.T) {
	if !oneCarrier(t) {
		return
	}
	var began atomic.Int32
	var stop atomic.Bool
	var threads []*weft.Thread
	join(t, weft.Go(func() {
		defer stop.Store(true)
		for range 140 { // enough for it to step aside
			threads = append(threads, weft.Go(func() {
				for began.Add(1); !stop.Load(); {
					runtime.Gosched()
				}
			}))
		}
		if n := began.Load(); n > 60 {
			t.Error("it waited for", n, "of them to lose the carrier")
		}
	}))
	join(t, threads...)
}

func TestStarterReturnsToItsCarrier(t *testing.T) {
	if !oneCarrier(t) {
		return
	}
	debug.SetGCPercent(-1) // a wait for the collector would hand the carrier over again
	var stop atomic.Bool
	var threads []*weft.Thread
	join(t, weft.Go(func() {
		defer stop.Store(true)
		weft.Blocking(func() {})
		threads = append(threads, weft.Go(func() {
			for !stop.Load() { // it holds the carrier, so the rest pile up
			}
		}))
		for strings.HasSuffix(weft.Current().String(), "@goroutine") {
			if threads = append(threads, weft.Go(func() {})); len(threads) > 1000 {
				t.Error("it still runs as a goroutine")
				return
			}
		}
		if len(threads) == 1 {
			t.Error("it never left its carrier:", weft.Current())
		}
	}))
	join(t, threads...)
}
