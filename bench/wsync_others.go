package main

import (
	"context"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/weft/weft"
	"github.com/weft/weft/bench/measure"
	"github.com/weft/weft/wsync"
)

func init() {
	register(workload{
		name: "sync/waitgroup-go", about: "WaitGroup.Go of 1,000 empty functions, and Wait; per function",
		sides: versus(onThread(func() { groupGo(new(wsync.WaitGroup)) }), func() { groupGo(new(sync.WaitGroup)) }),
	}, workload{
		name: "sync/mutex-new-goroutine", about: "a new plain goroutine locks a mutex once; per goroutine",
		sides: versus(func() { onNewGoroutines(addUnderWeftMutex) }, func() { onNewGoroutines(addUnderGoMutex) }),
	}, workload{
		name: "sync/semaphore", about: "1,000 threads yield while they hold one of 10 permits; Go uses a channel",
		sides: versus(weftSemaphore, goSemaphore),
	}, workload{
		name: "sync/map", about: "1,000 threads look up 10,000 keys, and store one time in ten; Go uses sync.Map",
		sides: versus(weftMap, goMap),
	}, workload{
		name: "sync/idle-select", about: "100,000 threads each wait for a channel of their own or a shared context",
		sides: versus(weftIdleSelects, goIdleSelects),
	})
}

func groupGo(g interface {
	Go(func())
	Wait()
}) {
	measure.PerOp(1000, func() {
		for range 1000 {
			g.Go(func() {})
		}
		g.Wait()
	})
}

func onNewGoroutines(fn func()) {
	var g sync.WaitGroup
	measure.PerOp(1000, func() {
		for range 1000 {
			g.Go(fn)
		}
		g.Wait()
	})
}

// crowd has 1,000 threads each call op 100 times, with numbers that no other call gets.
func crowd(c crew, op func(n int)) {
	measure.PerOp(100_000, func() {
		c.together(1000, func(i int) {
			for n := range 100 {
				op(100*i + n)
			}
		})
	})
}

func weftSemaphore() {
	s := wsync.NewSemaphore(10)
	crowd(weftCrew, func(int) {
		s.Acquire(1)
		weft.Yield()
		s.Release(1)
	})
}

func goSemaphore() {
	s := make(chan struct{}, 10)
	crowd(goCrew, func(int) {
		s <- struct{}{}
		runtime.Gosched()
		<-s
	})
}

func scatter(n int) int { return n * 7919 % 10_007 }

func weftMap() {
	var m wsync.Map[int, int]
	crowd(weftCrew, func(n int) {
		if n%10 == 0 {
			m.Store(scatter(n), n)
		} else {
			m.Load(scatter(n))
		}
	})
}

func goMap() {
	var m sync.Map
	crowd(goCrew, func(n int) {
		if n%10 == 0 {
			m.Store(scatter(n), n)
		} else {
			m.Load(scatter(n))
		}
	})
}

// idleSelects reports the memory of threads that each call wait.
func idleSelects(th threading, wait func(context.Context)) {
	const threads = 100_000
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	debug.FreeOSMemory()
	before := measure.Resident()
	parkAll(th, func() { wait(ctx) })(threads, 1)
	runtime.GC()
	debug.FreeOSMemory()
	measure.Report((measure.Resident()-before)/threads, "B/thread")
}

func weftIdleSelects() {
	idleSelects(virtual, func(ctx context.Context) { wsync.Select(wsync.NewChan[int](0).RecvCase(nil), wsync.Done(ctx)) })
}

func goIdleSelects() {
	idleSelects(goroutines, func(ctx context.Context) {
		select {
		case <-make(chan int):
		case <-ctx.Done():
		}
	})
}
