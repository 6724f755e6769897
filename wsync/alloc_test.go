package wsync_test

import (
	"context"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/wsync"
)

func TestNoAllocationInSteadyState(t *testing.T) {
	testkit.NeedAssembly(t)
	if !testkit.Isolated(t, "GOMAXPROCS=1", "WEFT=timeslice=1h") {
		return
	}
	var (
		mutex      wsync.Mutex
		rw         wsync.RWMutex
		monitor    wsync.Monitor
		semaphore  = wsync.NewSemaphore(1)
		group      wsync.WaitGroup
		ping, pong wsync.Chan[int]
		ticker     = wsync.NewTicker(time.Hour)
		v          int
	)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	holding := func(lock, unlock func()) func() {
		return func() {
			lock()
			weft.Yield()
			unlock()
		}
	}
	echo := func() {
		ping.Recv()
		pong.Send(1)
	}
	notifying := func() {
		monitor.Do(func() {
			monitor.Notify()
			monitor.WaitTimeout(time.Hour)
		})
	}
	acquiring := holding(func() { semaphore.Acquire(1) }, func() { semaphore.Release(1) })
	for name, c := range map[string]struct{ measured, others func() }{
		"Mutex":     {holding(mutex.Lock, mutex.Unlock), holding(mutex.Lock, mutex.Unlock)},
		"RWMutex":   {holding(rw.RLock, rw.RUnlock), holding(rw.Lock, rw.Unlock)},
		"Monitor":   {notifying, notifying},
		"Semaphore": {acquiring, acquiring},
		"WaitGroup": {
			func() { group.Add(1); ping.Send(1); group.Wait() },
			func() {
				if second(ping.Recv()) == nil {
					group.Done()
				}
			},
		},
		"Chan": {func() { ping.Send(1); pong.RecvTimeout(time.Hour) }, echo},
		"Select": {func() {
			ping.Send(1)
			wsync.Select(pong.RecvCase(&v), ticker.Case(), wsync.Done(ctx))
		}, echo},
	} {
		var stop wsync.Chan[int]
		other := func() {
			for second(stop.TryRecv()) != wsync.ErrClosed {
				c.others()
			}
		}
		others := []runner{start(other), start(other)}
		run(t, func() { equal(t, name+" allocations", testing.AllocsPerRun(1000, c.measured), 0) })
		stop.Close()
		for _, r := range others {
			testkit.Eventually(t, "the other thread ends", func() bool { return r.Interrupt() == nil && !r.IsAlive() })
		}
	}
}
