package diag_test

import (
	"context"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/coro"
	"github.com/weft/weft/diag"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/wsync"
)

// awaitLeak returns the first leak of that kind that is found.
func awaitLeak(t *testing.T, o diag.LeakOptions, kind diag.LeakKind) (found diag.Leak) {
	t.Helper()
	o.Over = 10 * time.Millisecond
	testkit.Eventually(t, "a leak is found: "+string(kind), func() bool {
		r, err := diag.FindLeaks(t.Context(), o)
		check(t, err)
		o.Over *= 2
		i := slices.IndexFunc(r.Leaks, func(l diag.Leak) bool { return l.Kind == kind })
		if i >= 0 {
			found = r.Leaks[i]
			contains(t, r.String(), found.String())
		}
		return i >= 0
	})
	return found
}

func TestLeakBehindADeadlock(t *testing.T) {
	deadlock(t)
	if l := awaitLeak(t, diag.LeakOptions{}, diag.LeakDeadlocked); l.Count != 2 {
		t.Errorf("got %v", l)
	}
}

func TestLeakBehindAnAbandonedLock(t *testing.T) {
	var mutex wsync.Mutex
	weft.Go(mutex.Lock).Join()
	start(t, "", mutex.Lock)
	defer mutex.Unlock()
	contains(t, awaitLeak(t, diag.LeakOptions{}, diag.LeakAbandoned).String(), "1 thread", "holder has ended")
}

func TestDroppedContinuations(t *testing.T) {
	if !testkit.Isolated(t) { // they are remembered for good
		return
	}
	scope := coro.NewScope("parser")
	coro.New(scope, func() { coro.Yield(scope) }).Run()
	diag.Compact()
	if l := awaitLeak(t, diag.LeakOptions{}, diag.LeakDropped); l.Scope != "parser" || l.Count != 1 {
		t.Errorf("got %v", l)
	}
}

func receiveFromNobody() { wsync.NewChan[int](0).Recv() }

func TestUnreachableThreads(t *testing.T) {
	testkit.NeedAssembly(t)
	if !testkit.Isolated(t) {
		return
	}
	const each = 50
	reachable := wsync.NewChan[int](0)
	var wakeable wsync.WaitGroup
	for range each {
		weft.Go(receiveFromNobody)
		wakeable.Go(func() { reachable.Recv() })
		weft.Go(func() { weft.Sleep(time.Hour) })
	}
	testkit.Eventually(t, "all park", func() bool { return diag.ReadMetrics().Threads.Parked() == 3*each })
	if r, _ := diag.FindLeaks(t.Context(), diag.LeakOptions{Over: 1}); len(r.Leaks) > 0 || diag.ReadMetrics().Threads.Total() != 3*each {
		t.Fatalf("without Reclaim: %v", r)
	}
	testkit.Eventually(t, "all are reclaimed", func() bool {
		l := awaitLeak(t, diag.LeakOptions{Reclaim: true}, diag.LeakUnreachable)
		contains(t, l.Site.Function, "receiveFromNobody")
		return l.Count == each
	})
	if m := diag.ReadMetrics(); m.Threads.Total() != 2*each || m.FrozenThreads != 2*each {
		t.Errorf("%d threads are listed and %d frozen, want %d", m.Threads.Total(), m.FrozenThreads, 2*each)
	}
	reachable.Close()
	wakeable.Wait()
}

// afterEachCollection calls fn once between any two of FindLeaks's samples, or nearly.
func afterEachCollection(t *testing.T, fn func()) {
	var last runtime.MemStats
	testkit.During(t, func() {
		time.Sleep(200 * time.Microsecond)
		seen := last.NumForcedGC
		if runtime.ReadMemStats(&last); last.NumForcedGC != seen {
			fn()
		}
	})
}

func TestGrowingThreads(t *testing.T) {
	release := wsync.NewLatch(1)
	var all wsync.WaitGroup
	t.Cleanup(all.Wait)
	defer release.CountDown()
	afterEachCollection(t, func() { all.Go(func() { release.Wait() }) })
	l := awaitLeak(t, diag.LeakOptions{}, diag.LeakThreads)
	contains(t, l.Site.Function+l.Stack.Operation(), "TestGrowingThreads", "Latch")
}

func TestGrowingHeap(t *testing.T) {
	var hoard [][]byte
	afterEachCollection(t, func() { hoard = append(hoard, make([]byte, 4<<20)) })
	contains(t, awaitLeak(t, diag.LeakOptions{}, diag.LeakHeap).Site.Function, "TestGrowingHeap")
}

func TestBusyProgramHasNoLeak(t *testing.T) {
	var mutex wsync.Mutex
	work := func() {
		buffer := make([]byte, 4<<10)
		mutex.Lock()
		defer mutex.Unlock()
		weft.Yield()
		runtime.KeepAlive(buffer)
	}
	testkit.During(t, func() {
		var batch wsync.WaitGroup
		for range 100 {
			batch.Go(work)
		}
		batch.Wait()
	})
	// Noise passes for growth once in 2,500 searches, so it must do so twice.
	leaks := func() []diag.Leak {
		r, err := diag.FindLeaks(t.Context(), diag.LeakOptions{Over: 80 * time.Millisecond})
		check(t, err)
		return r.Leaks
	}
	if first, second := leaks(), leaks(); len(first) > 0 && len(second) > 0 {
		t.Errorf("got %v and %v", first, second)
	}
}

func TestFindLeaksObeysItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := diag.FindLeaks(ctx, diag.LeakOptions{Over: time.Hour}); err != context.Canceled {
		t.Errorf("got %v", err)
	}
}

func TestWatchReportsEachFindingOnce(t *testing.T) {
	findings := make(chan string, 100)
	report := func(c diag.Chain) { findings <- shapes([]diag.Chain{c})[0] }
	defer diag.Watch(diag.Watcher{OnDeadlock: report, OnStall: report, StallAfter: time.Millisecond, Every: time.Millisecond})()

	held := deadlock(t)
	if got := receive(t, findings); got != "deadlocked a-b" && !strings.HasPrefix(got, "open") {
		t.Fatalf("got %s", got)
	} else if got != "deadlocked a-b" { // a stall, before the cycle closed
		receive(t, findings)
	}
	start(t, "behind", func() { held.Lock(); defer held.Unlock() })
	var monitor wsync.Monitor
	holder := start(t, "holder", func() { monitor.Do(idle) })
	defer holder.Interrupt()
	parked(t, holder)
	start(t, "waiter", func() { monitor.Do(func() {}) })
	if got := receive(t, findings); got != "open waiter-holder" {
		t.Errorf("got %s", got)
	}
}

func TestWatchEndsWhenACallbackStopsIt(t *testing.T) {
	deadlock(t)
	deadlock(t)
	awaitChains(t, "deadlocked a-b", "deadlocked a-b")
	calls, stop := make(chan bool, 2), make(chan func(), 2)
	stopIt := diag.Watch(diag.Watcher{Every: time.Millisecond, OnDeadlock: func(diag.Chain) {
		(<-stop)()
		calls <- true
	}})
	stop <- stopIt
	stop <- stopIt
	receive(t, calls)
	select {
	case <-calls:
		t.Error("a callback began after stop had returned")
	case <-time.After(50 * time.Millisecond):
	}
}

func TestWatchReportsGrowth(t *testing.T) {
	release := wsync.NewLatch(1)
	var all wsync.WaitGroup
	t.Cleanup(all.Wait)
	defer release.CountDown()
	testkit.During(t, func() {
		all.Go(func() { release.Wait() })
		time.Sleep(time.Millisecond)
	})
	leaks := make(chan diag.Leak, 100)
	defer diag.Watch(diag.Watcher{OnLeak: func(l diag.Leak) { leaks <- l }, LeaksEvery: 5 * time.Millisecond})()
	contains(t, receive(t, leaks).String(), "TestWatchReportsGrowth", "growing")
}
