//go:build linux

package cgopin_test

import (
	"context"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/weft/weft"
	cgopin "github.com/weft/weft/cgo_pin"
	"github.com/weft/weft/coro"
	"github.com/weft/weft/internal/testkit"
)

// onThreads runs fn on n virtual threads, and waits for them.
func onThreads(t *testing.T, n int, fn func(i int)) {
	t.Helper()
	var threads []*weft.Thread
	for i := range n {
		threads = append(threads, weft.Go(func() { fn(i) }))
	}
	for _, th := range threads {
		if ended, err := th.JoinTimeout(testkit.Patience); !ended || err != nil {
			t.Fatal(th, err)
		}
	}
}

// waitAround waits in several ways, and checks that the OS thread stays the same.
func waitAround(t *testing.T) {
	tid := syscall.Gettid()
	for range 3 {
		weft.Yield()
		weft.Sleep(50 * time.Microsecond)
		weft.Go(func() {}).Join()
		time.Sleep(50 * time.Microsecond)
		if syscall.Gettid() != tid {
			t.Error("the OS thread changed")
		}
	}
}

func TestPinsKeepTheOSThread(t *testing.T) {
	testkit.BusyCollector(t)
	onThreads(t, 12, func(i int) {
		if i%2 == 0 {
			cgopin.Do(func() {
				cgopin.Do(func() { waitAround(t) })
				if waitAround(t); cgopin.Pinned() != cgopin.ByCall {
					t.Error(cgopin.Pinned())
				}
			})
		} else {
			runtime.LockOSThread()
			if waitAround(t); testkit.Assembly() && cgopin.Pinned() != cgopin.LockedThread {
				t.Error(cgopin.Pinned())
			}
			runtime.UnlockOSThread()
		}
		runtime.UnlockOSThread() // unmatched, and harmless
		if weft.Yield(); cgopin.Pinned() != cgopin.NotPinned {
			t.Error(cgopin.Pinned())
		}
		testkit.Panics(t, "without Pin", cgopin.Unpin)
	})
}

func TestThreadThatEndsLockedTakesItsOSThread(t *testing.T) {
	var tids sync.Map
	onThreads(t, 20, func(int) {
		runtime.LockOSThread()
		if _, again := tids.LoadOrStore(syscall.Gettid(), true); again {
			t.Error("an OS thread was used again")
		}
	})
	onThreads(t, 100, func(int) {
		if _, again := tids.Load(syscall.Gettid()); again {
			t.Error("an OS thread was used again")
		}
	})
}

func TestWorkerOfAThreadThatEndsLockedIsReplaced(t *testing.T) {
	b := weft.Virtual().Scheduler(weft.NewPriorities("one", 1).Level(0))
	var tainted, next int
	b.Start(func() { runtime.LockOSThread(); tainted = syscall.Gettid() }).Join()
	if b.Start(func() { next = syscall.Gettid() }).Join(); next == tainted {
		t.Error("an OS thread was used again")
	}
}

func TestYieldAcrossAPin(t *testing.T) {
	var reasons []coro.PinReason
	hooked := coro.NewScope("hooked").OnPinned(func(r coro.PinReason) { reasons = append(reasons, r) })
	plain := coro.NewScope("plain")
	c := coro.New(hooked, func() {
		cgopin.Do(func() {
			coro.Yield(hooked)
			nested := coro.New(plain, func() {
				coro.Yield(plain) // the outer pin is not in the way of this one
				coro.Yield(hooked)
				cgopin.Do(func() { testkit.Panics(t, "pinned by Pin", func() { coro.Yield(plain) }) })
			})
			if nested.Run(); nested.Done() {
				t.Error("the inner yield did not suspend")
			}
			nested.Run()
		})
	})
	if c.Run(); !c.Done() || len(reasons) != 2 || reasons[0] != coro.PinnedByCall || reasons[1] != coro.PinnedByCall {
		t.Error(c.Done(), reasons)
	}
}

func TestPinnedEvent(t *testing.T) {
	if !testkit.Isolated(t, "WEFT=pinthreshold=2ms") {
		return
	}
	var events []weft.Event
	weft.Observe(func(e weft.Event) { events = append(events, e) }, weft.EventPinned)
	onThreads(t, 1, func(int) {
		weft.Sleep(3 * time.Millisecond)
		cgopin.Do(func() { weft.Sleep(20 * time.Millisecond) })
	})
	if len(events) != 1 {
		t.Fatal(events)
	}
	if e := events[0]; e.Reason != "Pin" || e.Operation != "weft.Sleep" || e.Duration < 2*time.Millisecond || e.Carrier == "" || len(e.Stack) == 0 {
		t.Errorf("%+v", e)
	}
}

func TestThreadsRunWhileEveryCarrierIsPinned(t *testing.T) {
	n := 3 * runtime.GOMAXPROCS(0)
	var arrived atomic.Int32
	onThreads(t, n, func(int) {
		cgopin.Do(func() {
			for arrived.Add(1); int(arrived.Load()) < n; {
				weft.ParkTimeout(time.Millisecond)
			}
			weft.Go(weft.Yield).Join()
		})
	})
}

func TestPoolBoundsItsThreads(t *testing.T) {
	pool := cgopin.NewPool(2)
	var tids sync.Map
	var calls, distinct atomic.Int32
	onThreads(t, 200, func(int) {
		err := pool.Call(func() {
			if _, again := tids.LoadOrStore(syscall.Gettid(), true); !again {
				distinct.Add(1)
			}
			pool.Call(func() { calls.Add(1) })
		})
		if err != nil {
			t.Error(err)
		}
	})
	testkit.Panics(t, "thrown", func() { pool.Call(func() { panic("thrown") }) })
	testkit.Panics(t, "same Pool", func() { pool.Call(pool.Close) })
	onThreads(t, 3, func(int) {
		pool.Call(runtime.Goexit)
		t.Error("Goexit did not reach the caller")
	})
	pool.Close()
	if err := pool.Call(func() {}); err != cgopin.ErrClosed || calls.Load() != 200 || distinct.Load() > 2 {
		t.Error(err, calls.Load(), distinct.Load())
	}
}

func TestPoolWithdrawsOnlyCallsThatHaveNotBegun(t *testing.T) {
	pool := cgopin.NewPool(1)
	defer pool.Close()
	begun, release := make(chan bool), make(chan bool)
	running := weft.Go(func() {
		if err := pool.Call(func() { close(begun); <-release }); err != nil || !weft.Interrupted() {
			t.Error(err)
		}
	})
	<-begun
	ctx, cancel := context.WithCancel(t.Context())
	waiting := weft.Go(func() {
		if err := pool.CallContext(ctx, func() { t.Error("a withdrawn call ran") }); err != context.Canceled {
			t.Error(err)
		}
	})
	testkit.Eventually(t, "it queues", func() bool { return waiting.State() == weft.StateWaiting })
	running.Interrupt()
	cancel()
	waiting.Join()
	close(release)
	running.Join()
}

func init() {
	if strings.HasSuffix(os.Getenv("WEFT_TEST_CHILD"), "TestOnMain") {
		runtime.LockOSThread()
	}
}

func TestMain(m *testing.M) {
	if strings.HasSuffix(os.Getenv("WEFT_TEST_CHILD"), "TestOnMain") {
		cgopin.Main(func() { m.Run() })
	} else {
		m.Run()
	}
}

func TestOnMain(t *testing.T) {
	if !testkit.InChild(t) {
		if err := cgopin.OnMain(func() {}); err != cgopin.ErrNoMain {
			t.Error(err)
		}
	}
	if !testkit.Isolated(t) {
		return
	}
	testkit.Panics(t, "not on the main thread", func() { cgopin.Main(func() {}) })
	onThreads(t, 20, func(int) {
		tid := 0
		if err := cgopin.OnMain(func() { tid = syscall.Gettid() }); err != nil || tid != os.Getpid() {
			t.Error(err, tid)
		}
	})
}
