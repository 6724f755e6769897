package main

import (
	"runtime"
	"sync"

	"github.com/weft/weft"
	"github.com/weft/weft/bench/measure"
	"github.com/weft/weft/wsync"
)

func init() {
	register(workload{
		name: "sync/mutex", about: "one thread locks a mutex, increments and unlocks",
		sides: versus(onThread(func() { alone(addUnderWeftMutex) }), func() { alone(addUnderGoMutex) }), targets: faster(1),
	}, workload{
		name: "sync/mutex-goroutine", about: "the same from a plain goroutine",
		sides: versus(func() { alone(addUnderWeftMutex) }, func() { alone(addUnderGoMutex) }), targets: faster(1),
	}, workload{
		name: "sync/monitor-lazy", about: "one thread enters a monitor that is reserved for it; Go locks a mutex",
		sides: versus(onThread(func() { alone(addInMonitor) }), func() { alone(addUnderGoMutex) }), targets: faster(3),
	}, workload{
		name: "sync/read-lock", about: "one thread takes and releases a read lock",
		sides: versus(onThread(func() { alone(addUnderWeftReadLock) }), func() { alone(addUnderGoReadLock) }),
	}, workload{
		name: "sync/contend", about: "1,000 threads each lock one mutex, increment and unlock, 5,000 times",
		sides:   append(versus(func() { contend(weftCrew, 5000, addUnderWeftMutex) }, func() { contend(goCrew, 5000, addUnderGoMutex) }), loom("mutex", 1000)),
		targets: faster(2),
	}, workload{
		name: "sync/contend-monitor", about: "the same with a monitor",
		sides: versus(func() { contend(weftCrew, 5000, addInMonitor) }, func() { contend(goCrew, 5000, addUnderGoMutex) }),
	}, workload{
		name: "sync/contend-goroutines", about: "the same mutex between plain goroutines",
		sides: versus(func() { contend(goCrew, 5000, addUnderWeftMutex) }, func() { contend(goCrew, 5000, addUnderGoMutex) }),
	}, workload{
		name: "sync/contend-yield", about: "1,000 threads each yield while they hold one mutex, 100 times",
		sides: versus(
			func() { contend(weftCrew, 100, addYielding(new(wsync.Mutex), weft.Yield)) },
			func() { contend(goCrew, 100, addYielding(new(sync.Mutex), runtime.Gosched)) }),
		targets: faster(2),
	}, workload{
		name: "sync/contend-work", about: "1,000 threads compute a little under one mutex, and ten times that outside it",
		sides: versus(
			func() { contend(weftCrew, 500, addWorking(new(wsync.Mutex))) },
			func() { contend(goCrew, 500, addWorking(new(sync.Mutex))) }),
	})
}

// guarded is what the lock workloads count in, and their locks.
var guarded struct {
	count     int
	weftMutex wsync.Mutex
	goMutex   sync.Mutex
	weftRW    wsync.RWMutex
	goRW      sync.RWMutex
	monitor   wsync.Monitor
}

func addUnderWeftMutex() {
	guarded.weftMutex.Lock()
	guarded.count++
	guarded.weftMutex.Unlock()
}

func addUnderGoMutex() {
	guarded.goMutex.Lock()
	guarded.count++
	guarded.goMutex.Unlock()
}

func addUnderWeftReadLock() {
	guarded.weftRW.RLock()
	guarded.count++
	guarded.weftRW.RUnlock()
}

func addUnderGoReadLock() {
	guarded.goRW.RLock()
	guarded.count++
	guarded.goRW.RUnlock()
}

func addInMonitor() {
	guarded.monitor.Enter()
	guarded.count++
	guarded.monitor.Exit()
}

func addYielding(mu sync.Locker, yield func()) func() {
	return func() {
		mu.Lock()
		guarded.count++
		yield()
		mu.Unlock()
	}
}

func addWorking(mu sync.Locker) func() {
	return func() {
		scramble(300)
		mu.Lock()
		guarded.count++
		scramble(30)
		mu.Unlock()
	}
}

// scramble computes for about a nanosecond a step.
func scramble(steps int) {
	var x uint64
	for range steps {
		x = x*6364136223846793005 + 1
	}
	runtime.KeepAlive(x)
}

//go:noinline
func alone(add func()) {
	measure.PerOp(million, func() {
		for range million {
			add()
		}
	})
}

func contend(c crew, each int, add func()) {
	const threads = 1000
	measure.PerOp(threads*each, func() {
		guarded.count = 0
		c.together(threads, func(int) {
			for range each {
				add()
			}
		})
		measure.Equal(guarded.count, threads*each)
	})
}
