package wsync_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/wsync"
)

func TestCondLosesNoSignal(t *testing.T) {
	inBothWeathers(t, func(t *testing.T, interrupts bool) {
		c := wsync.NewCond(new(wsync.Mutex))
		tickets := 0
		storm(t, 16, interrupts, func(w worker) {
			for range rounds() {
				c.L.Lock()
				if w.id%2 == 0 {
					tickets++
					c.L.Unlock()
					[]func(){c.Signal, c.Broadcast}[w.IntN(2)]()
					w.dawdle()
					continue
				}
				for tickets == 0 {
					c.Wait()
				}
				tickets--
				c.L.Unlock()
			}
		})
		equal(t, "tickets", tickets, 0)
	})
}

func TestACondWaitThatPanicsSwallowsNoSignal(t *testing.T) {
	c := wsync.NewCond(new(wsync.Mutex))
	testkit.Panics(t, "unlocked", c.Wait)
	waiter := blocked(t, func() {
		c.L.Lock()
		c.Wait()
	})
	c.Signal()
	join(t, waiter)
}

func TestWaitGroupIsReusable(t *testing.T) {
	inBothWeathers(t, func(t *testing.T, interrupts bool) {
		storm(t, 8, interrupts, func(w worker) {
			var group wsync.WaitGroup
			for range rounds() {
				results := make([]bool, w.IntN(4))
				for i := range results {
					group.Go(func() { results[i] = weft.Current().IsVirtual() })
				}
				if w.IntN(2) == 0 || w.briefly(group.WaitContext) != nil {
					group.Wait()
				}
				for _, r := range results {
					equal(t, "it ran on a virtual thread", r, true)
				}
			}
		})
	})
}

func TestWaitGroupCountsAThreadThatExitsOrIsRefused(t *testing.T) {
	var group wsync.WaitGroup
	group.Go(runtime.Goexit)
	run(t, group.Wait)

	var started atomic.Bool
	once := weft.SchedulerFunc(func(r weft.Runnable) error {
		if started.Swap(true) {
			return errors.New("full")
		}
		go r.Run()
		return nil
	})
	weft.Virtual().Scheduler(once).Start(func() {
		testkit.Panics(t, "full", func() { group.Go(func() {}) })
	}).Join()
	run(t, group.Wait)
}

func TestWaitGroupDoesNotOutrunACrash(t *testing.T) {
	testkit.Crashes(t, nil, func() {
		var group wsync.WaitGroup
		group.Go(func() { panic("boom") })
		group.Wait()
		os.Exit(0)
	}, "boom")
}

func TestOnce(t *testing.T) {
	var once wsync.Once
	gate, calls := wsync.NewLatch(1), 0
	do := func() {
		once.Do(func() {
			gate.Wait()
			calls++
		})
		equal(t, "calls", calls, 1)
	}
	first, second := blocked(t, do), blocked(t, do)
	equal(t, "whom the second waits for", resource(second).Holder(), (*thread.Thread)(first.Thread))
	gate.CountDown()
	join(t, first, second)

	var failed wsync.Once
	testkit.Panics(t, "boom", func() { failed.Do(func() { panic("boom") }) })
	failed.Do(func() { t.Error("it ran twice") })
}

func TestLatchOpensAtZeroAndStaysOpen(t *testing.T) {
	l := wsync.NewLatch(2)
	wait := func() {
		is(t, l.Wait(), nil)
		equal(t, "count", l.Count(), 0)
	}
	a, b := blocked(t, wait), blocked(t, wait)
	equal(t, "what it waits for", resource(a).String(), fmt.Sprintf("wsync.Latch@%p", l))
	l.CountDown()
	equal(t, "count", l.Count(), 1)
	l.CountDown()
	l.CountDown()
	join(t, a, b)
	wait()
}

func TestSemaphoreServesInOrder(t *testing.T) {
	s := wsync.NewSemaphore(2)
	greedy := blocked(t, func() { is(t, s.Acquire(5), weft.ErrInterrupted) })
	modest := blocked(t, func() { is(t, s.Acquire(2), nil) })
	equal(t, "TryAcquire past waiters", s.TryAcquire(1), false)
	s.Release(1)
	equal(t, "permits", s.Available(), 3)
	greedy.Interrupt()
	join(t, greedy, modest)
	equal(t, "permits", s.Available(), 1)
}

func TestSemaphoreKeepsItsPermits(t *testing.T) {
	inBothWeathers(t, func(t *testing.T, interrupts bool) {
		const permits = 4
		s := wsync.NewSemaphore(permits)
		var out atomic.Int64
		storm(t, 16, interrupts, func(w worker) {
			for range rounds() {
				n := 1 + w.IntN(permits)
				if w.IntN(2) == 0 && s.AcquireTimeout(n, w.moment()) == nil || s.Acquire(n) == nil {
					equal(t, "within the limit", out.Add(int64(n)) <= permits, true)
					w.dawdle()
					out.Add(int64(-n))
					s.Release(n)
				}
			}
		})
		equal(t, "permits", s.Available(), permits)
	})
}

func TestBarrierTripsOnceForEachRound(t *testing.T) {
	const parties = 8
	var arrivals, indexes atomic.Int64
	trips := 0
	b := wsync.NewBarrier(parties, func() {
		trips++
		equal(t, "arrivals", arrivals.Swap(0), parties)
	})
	storm(t, parties, false, func(worker) {
		for round := range rounds() / 4 {
			arrivals.Add(1)
			index, err := b.Wait()
			is(t, err, nil)
			equal(t, "trips", trips, round+1)
			indexes.Add(int64(index))
		}
	})
	equal(t, "the sum of the indexes", indexes.Load(), int64(trips*parties*(parties-1)/2))
}

func TestABarrierBreaksForAll(t *testing.T) {
	fail := false
	b := wsync.NewBarrier(3, func() {
		if fail {
			panic("boom")
		}
	})
	party := func(want error) runner { return blocked(t, func() { is(t, second(b.Wait()), want) }) }
	for _, breakIt := range []func(){
		func() { is(t, second(b.WaitTimeout(0)), weft.ErrTimeout) },
		func() {
			r := party(weft.ErrInterrupted)
			r.Interrupt()
			join(t, r)
		},
		func() {
			r := party(wsync.ErrBroken)
			fail = true
			testkit.Panics(t, "boom", func() { b.Wait() })
			fail = false
			join(t, r)
		},
	} {
		bystander := party(wsync.ErrBroken)
		equal(t, "waiting", b.Waiting(), 1)
		breakIt()
		join(t, bystander)
		equal(t, "broken", b.Broken(), true)
		is(t, second(b.Wait()), wsync.ErrBroken)
		b.Reset()
	}
	bystander := party(wsync.ErrBroken)
	b.Reset()
	join(t, bystander)
	first, next := party(nil), party(nil)
	is(t, second(b.Wait()), nil)
	join(t, first, next)
	is(t, second(new(wsync.Barrier).Wait()), nil)
}

func TestComputeIfAbsentHoldsUpOnlyItsKey(t *testing.T) {
	var m wsync.Map[string, int]
	gate, failure := wsync.NewLatch(1), errors.New("failed")
	compute := func(value int, err error) func() (int, error) {
		return func() (int, error) {
			gate.Wait()
			return value, err
		}
	}
	failing := blocked(t, func() { is(t, second(m.ComputeIfAbsent("k", compute(1, failure))), failure) })
	want := func() {
		got, _ := m.ComputeIfAbsent("k", compute(2, nil))
		equal(t, "value", got, 2)
	}
	a, b := blocked(t, want), blocked(t, want)
	equal(t, "whom it waits for", resource(a).Holder(), (*thread.Thread)(failing.Thread))

	ctx, cancel := context.WithCancel(t.Context())
	impatient := blocked(t, func() { is(t, second(m.ComputeIfAbsentContext(ctx, "k", nil)), context.Canceled) })
	cancel()
	join(t, impatient)
	_, found := m.Load("k")
	equal(t, "found", found, false)
	m.Store("other", 7)
	gate.CountDown()
	join(t, failing, a, b)

	testkit.Panics(t, "own computation", func() {
		m.ComputeIfAbsent("loop", func() (int, error) { return m.ComputeIfAbsent("loop", nil) })
	})
	got, _ := m.ComputeIfAbsent("loop", func() (int, error) {
		m.Store("loop", 3)
		return 4, nil
	})
	equal(t, "a value stored meanwhile", got, 3)
	if all := maps.Collect(m.All()); !maps.Equal(all, map[string]int{"k": 2, "other": 7, "loop": 3}) || m.Len() != 3 {
		t.Error(all, m.Len())
	}
}

func TestEachKeyIsComputedOnce(t *testing.T) {
	var m wsync.Map[int, int]
	var computed atomic.Int64
	storm(t, 16, false, func(w worker) {
		for key := range rounds() {
			got, _ := m.ComputeIfAbsent(key, func() (int, error) {
				computed.Add(1)
				w.dawdle()
				return -key, nil
			})
			equal(t, "value", got, -key)
		}
	})
	equal(t, "computations", int(computed.Load()), rounds())
}

func TestReadersSeeAMapThroughItsResizing(t *testing.T) {
	var m wsync.Map[int, int]
	const lasting = 200
	for key := range lasting {
		m.Store(key, key)
	}
	storm(t, 4, false, func(w worker) {
		first := (w.id + 1) << 20
		for _, change := range []func(int){func(key int) { m.Store(key, key) }, m.Delete} {
			for key := first; key < first+10*rounds(); key++ {
				change(key)
				m.Store(key%lasting, key%lasting)
				want := w.IntN(lasting)
				if got, ok := m.Load(want); !ok || got != want {
					t.Errorf("key %d: got %d, %v", want, got, ok)
				}
			}
		}
	})
	equal(t, "length", m.Len(), lasting)
	equal(t, "keys", len(maps.Collect(m.All())), lasting)
}

func TestAnUnhashableKeyLeavesAMapUsable(t *testing.T) {
	var m wsync.Map[any, int]
	testkit.Panics(t, "unhashable", func() { m.Store([]int{}, 1) })
	equal(t, "length", m.Len(), 0)
}
