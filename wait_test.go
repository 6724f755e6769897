package weft_test

import (
	"context"
	"errors"
	"math"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/park"
)

func TestPermit(t *testing.T) {
	onEachSort(t, func(t *testing.T, start starter) {
		var parks atomic.Int32
		th := start(func() {
			me := weft.Current()
			me.Unpark()
			me.Unpark()
			weft.ParkTimeout(0)
			weft.ParkTimeout(-1)
			weft.Yield()
			weft.Sleep(time.Microsecond)
			weft.Park()
			parks.Add(1)
			weft.Park()
			parks.Add(1)
		})
		awaitState(t, th, weft.StateWaiting)
		if n := parks.Load(); n != 1 {
			t.Fatalf("%d parks returned on one permit", n)
		}
		th.Unpark()
		join(t, th)
		if err := th.Unpark(); err != nil || th.State() != weft.StateTerminated {
			t.Error(err, th)
		}
	})
}

func TestSleepOutlastsAnUnparkAndKeepsIt(t *testing.T) {
	const nap = 5 * time.Millisecond
	onEachSort(t, func(t *testing.T, start starter) {
		var asleep atomic.Bool
		th := start(func() {
			began := time.Now()
			asleep.Store(true)
			if err := weft.Sleep(nap); err != nil || time.Since(began) < nap {
				t.Error(err, time.Since(began))
			}
			weft.Park()
		})
		testkit.Eventually(t, "it sleeps", asleep.Load)
		th.Unpark()
		join(t, th)
	})
}

// Each hand-off races an unpark with a park, and some with a timeout too.
func TestNoWakeUpIsLostOrDoubled(t *testing.T) {
	onEachSort(t, func(t *testing.T, start starter) {
		testkit.BusyCollector(t)
		const size = 4
		laps := testkit.Scale(80, 20)
		var turn atomic.Int64
		var ring [size]atomic.Pointer[weft.Thread]
		var ready gate
		passes := 0
		var threads []*weft.Thread
		for i := range size {
			th := start(func() {
				ready.wait()
				for lap := range laps {
					for turn.Load()%size != int64(i) {
						if lap%3 == 0 {
							weft.ParkTimeout(time.Duration(lap) * 100)
						} else {
							weft.Park()
						}
					}
					passes++
					turn.Add(1)
					ring[(i+1)%size].Load().Unpark()
				}
			})
			ring[i].Store(th)
			threads = append(threads, th)
		}
		ready.release(threads...)
		join(t, threads...)
		if passes != size*laps {
			t.Error(passes)
		}
	})
}

func TestBriefTimeoutsStarveNobody(t *testing.T) {
	if !testkit.Isolated(t, "GOMAXPROCS=1") {
		return
	}
	onEachSort(t, func(t *testing.T, start starter) {
		const rounds = 20
		timeouts := 0
		join(t, start(func() {
			for range rounds {
				var ran atomic.Bool
				go ran.Store(true)
				for ; !ran.Load() && timeouts < 100*rounds; timeouts++ {
					weft.ParkTimeout(100)
				}
			}
		}))
		if timeouts == 100*rounds {
			t.Error("a goroutine was kept waiting through hundreds of timeouts")
		}
	})
}

func TestEarlyWakeUpRemovesItsTimer(t *testing.T) {
	testkit.NeedAssembly(t)
	if !testkit.Isolated(t) {
		return
	}
	parker := weft.Go(func() {
		me := weft.Current()
		for range testkit.Scale(1_000_000, 10_000) {
			weft.Go(func() { me.Unpark() })
			weft.ParkTimeout(time.Hour)
		}
	})
	join(t, parker)
	if n := park.PendingTimers(); n != 0 {
		t.Error(n, "timers are left")
	}
}

func TestLongestWaitsDoNotOverflow(t *testing.T) {
	onEachSort(t, func(t *testing.T, start starter) {
		var returns atomic.Int32
		th := start(func() {
			weft.ParkTimeout(math.MaxInt64)
			returns.Add(1)
			if err := weft.Sleep(math.MaxInt64); err != weft.ErrInterrupted {
				t.Error(err)
			}
		})
		awaitState(t, th, weft.StateTimedWaiting)
		weft.Sleep(2 * time.Millisecond)
		if returns.Load() != 0 {
			t.Error("the park returned")
		}
		th.Interrupt()
		join(t, th)
	})
}

func TestInterruptFlag(t *testing.T) {
	finished := weft.Go(func() {})
	join(t, finished)
	blocked := weft.Go(new(gate).wait)
	th := weft.Virtual().Unstarted(func() {
		me := weft.Current()
		weft.Park()
		weft.ParkTimeout(time.Hour)
		if weft.Sleep(-1) != nil || finished.Join() != nil || !me.IsInterrupted() {
			t.Error("the flag was not left set")
		}
		if !weft.Interrupted() || weft.Interrupted() {
			t.Error("Interrupted did not read and clear the flag")
		}
		for name, wait := range map[string]func() error{
			"Sleep(0)": func() error { return weft.Sleep(0) },
			"Sleep":    func() error { return weft.Sleep(time.Hour) },
			"Join":     blocked.Join,
		} {
			if me.Interrupt(); wait() != weft.ErrInterrupted || me.IsInterrupted() {
				t.Error(name, "did not take the interrupt")
			}
		}
		me.Interrupt()
	})
	th.Interrupt()
	th.Start()
	join(t, th)
	if !th.IsInterrupted() {
		t.Error("the flag did not outlast the thread")
	}
	if !errors.Is(weft.ErrInterrupted, context.Canceled) || !errors.Is(weft.ErrTimeout, context.DeadlineExceeded) {
		t.Error("the errors do not match context's")
	}
}

func TestInterruptEndsAWait(t *testing.T) {
	blocked := weft.Go(new(gate).wait)
	onEachSort(t, func(t *testing.T, start starter) {
		th := start(func() {
			if err := blocked.Join(); err != weft.ErrInterrupted || weft.Interrupted() {
				t.Error(err)
			}
		})
		awaitState(t, th, weft.StateWaiting)
		th.Interrupt()
		join(t, th)
	})
}

func TestInterruptStaysWithItsThread(t *testing.T) {
	if !oneCarrier(t) {
		return
	}
	join(t, weft.Go(func() {
		for range 3 {
			weft.Go(func() { weft.Current().Interrupt(); weft.Yield() })
			weft.Go(func() { weft.Current().Interrupt() })
			weft.Go(func() {
				if weft.Interrupted() {
					t.Error("a thread saw another's flag")
				}
			}).Join()
		}
	}))
}

func TestContextForms(t *testing.T) {
	blocked := weft.Go(new(gate).wait)
	onEachSort(t, func(t *testing.T, start starter) {
		for name, wait := range map[string]func(context.Context) error{
			"Sleep": func(ctx context.Context) error { return weft.SleepContext(ctx, time.Hour) },
			"Join":  blocked.JoinContext,
		} {
			ctx, cancel := context.WithCancel(t.Context())
			th := start(func() {
				weft.Current().Interrupt()
				if err := wait(ctx); !errors.Is(err, context.Canceled) || err == weft.ErrInterrupted || !weft.Interrupted() {
					t.Error(name, err)
				}
				if wait(ctx) == nil || weft.ParkContext(ctx) == nil {
					t.Error(name, "waited on an ended context")
				}
			})
			testkit.Eventually(t, "it waits", func() bool { return th.State() > weft.StateRunnable })
			cancel()
			join(t, th)
		}
	})
}

func TestContextWaitsUnmountAndLeaveNothing(t *testing.T) {
	testkit.NeedAssembly(t)
	if !testkit.Isolated(t, "WEFT=timeslice=1h", "GOMAXPROCS=2") {
		return
	}
	ctx, cancel := context.WithCancel(t.Context())
	threads := make([]*weft.Thread, 5000)
	for i := range threads {
		threads[i] = weft.Go(func() { weft.SleepContext(ctx, time.Hour) })
	}
	for _, th := range threads {
		awaitState(t, th, weft.StateTimedWaiting)
	}
	testkit.Eventually(t, "the waiters have no goroutines", func() bool { return runtime.NumGoroutine() < len(threads)/4 })
	cancel()
	join(t, threads...)
	if n := park.PendingTimers(); n != 0 {
		t.Error(n, "timers are left")
	}
}

func TestParkAndYieldDoNotAllocate(t *testing.T) {
	if !oneCarrier(t) {
		return
	}
	join(t, weft.Go(func() {
		me := weft.Current()
		var stop atomic.Bool
		partner := weft.Go(func() {
			for weft.Park(); !stop.Load(); weft.Park() {
				weft.Yield()
				me.Unpark()
			}
		})
		if n := testing.AllocsPerRun(1000, func() { partner.Unpark(); weft.Yield(); weft.ParkTimeout(time.Hour) }); n != 0 {
			t.Error("a hand-off allocates", n)
		}
		stop.Store(true)
		partner.Unpark()
		empty := func() {}
		if n := testing.AllocsPerRun(1000, func() { weft.Go(empty); weft.Yield() }); n > 1 {
			t.Error("a thread allocates", n)
		}
	}))
}
