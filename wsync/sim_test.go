package wsync_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/sim"
	"github.com/weft/weft/wsync"
)

// everything uses each synchroniser from several threads, and returns the order of
// what happened. Simulated, a lost wake-up is a deadlock at once.
func everything() (order []string) {
	const threads = 4
	var (
		mutex     wsync.Mutex
		rw        wsync.RWMutex
		fair      = wsync.ReentrantMutex{Fair: true}
		monitor   wsync.Monitor
		cache     wsync.Map[int, int]
		group     wsync.WaitGroup
		semaphore = wsync.NewSemaphore(2)
		barrier   = wsync.NewBarrier(threads, nil)
		a, b      = wsync.NewChan[int](0), wsync.NewChan[int](1)
		turn      int
	)
	note := func(what ...any) { order = append(order, fmt.Sprintln(what...)) }
	moment := func() time.Duration { return time.Duration(sim.Rand().IntN(3)) * time.Millisecond }
	ctx, cancel := context.WithCancel(context.Background())
	reader := weft.Go(func() {
		ticker, v := wsync.NewTicker(time.Millisecond), 0
		for i := 0; i != 3; note("selected", i, v) {
			i, _ = wsync.Select(a.RecvCase(&v), b.RecvCase(&v), ticker.Case(), wsync.Done(ctx))
		}
	})
	for id := range threads {
		group.Go(func() {
			holding := func(what string, unlock func()) {
				note(what, id)
				weft.Sleep(moment())
				unlock()
			}
			for _, l := range []wsync.Locker{&mutex, &rw, rw.RLocker(), &fair, &rw} {
				l.Lock()
				holding("locked", l.Unlock)
			}
			if fair.LockTimeout(moment()) == nil {
				holding("locked in time", fair.Unlock)
			}
			if n := 1 + id%2; semaphore.AcquireTimeout(n, moment()) == nil {
				holding("acquired", func() { semaphore.Release(n) })
			}
			barrier.Wait()
			cache.Store(10+id, id)
			cache.ComputeIfAbsent(id%2, func() (int, error) { return id, weft.Sleep(moment()) })
			monitor.Do(func() {
				for turn != id {
					monitor.WaitTimeout(moment() + 1)
				}
				turn++
				monitor.NotifyAll()
			})
			wsync.Select(a.SendCase(&id), b.SendCase(&id))
			a.Send(id)
		})
	}
	group.Wait()
	cancel()
	reader.Join()
	for key, value := range cache.All() {
		note("cached", key, value)
	}
	return order
}

func TestOneSeedGivesOneOrder(t *testing.T) {
	orders := map[string]bool{}
	seeds := testkit.Scale[uint64](200, 20)
	for seed := range seeds {
		var runs [2][]string
		for i := range runs {
			is(t, sim.Run(seed, func() { runs[i] = everything() }), nil)
		}
		if !slices.Equal(runs[0], runs[1]) {
			t.Fatalf("seed %d gave\n%v\n%v", seed, runs[0], runs[1])
		}
		orders[fmt.Sprint(runs[0])] = true
	}
	equal(t, "different orders", len(orders), int(seeds))
}

func TestASimulatedMapDoesNotShowItsHashSeed(t *testing.T) {
	is(t, sim.Run(1, func() {
		var m wsync.Map[int, int]
		for key := range 100 {
			m.Store(key, key)
		}
		next := 0
		for key := range m.All() {
			equal(t, "key", key, next)
			next++
		}
	}), nil)
}

func TestASimulationFindsACheckThenActBug(t *testing.T) {
	_, err := sim.Config{}.Search(func() {
		var cache wsync.Map[string, bool]
		var group wsync.WaitGroup
		fills := 0
		for range 2 {
			group.Go(func() {
				if _, ok := cache.Load("k"); !ok {
					cache.Store("k", true)
					fills++
				}
			})
		}
		if group.Wait(); fills > 1 {
			sim.Failf("filled twice")
		}
	})
	is(t, err, sim.ErrFailed)
}

func TestASimulationReportsAWaitOnAGoChannel(t *testing.T) {
	err := sim.Run(1, func() { wsync.Select(wsync.GoRecv(make(chan int), nil)) })
	if !errors.Is(err, sim.ErrNondeterministic) {
		t.Error(err)
	}
	equal(t, "relays left", relays(), 0)
}
