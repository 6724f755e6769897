package main

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/bench/measure"
	"github.com/weft/weft/wsync"
)

const million = 1_000_000

var oneProcessor = []string{"GOMAXPROCS=1"}

// A threading is what differs between a workload's two sides.
type threading struct {
	start func(func())
	yield func()
	sleep func(time.Duration)
	group func() waitGroup
}

type waitGroup interface {
	Add(int)
	Done()
	Wait()
}

var (
	virtual    = threading{func(fn func()) { weft.Go(fn) }, weft.Yield, func(d time.Duration) { weft.Sleep(d) }, func() waitGroup { return new(wsync.WaitGroup) }}
	goroutines = threading{func(fn func()) { go fn() }, runtime.Gosched, time.Sleep, func() waitGroup { return new(sync.WaitGroup) }}
)

// both runs a job with virtual threads, from one of them, and with goroutines.
func both(job func(threading), others ...side) []side {
	return append(versus(onThread(func() { job(virtual) }), func() { job(goroutines) }), others...)
}

// forkJoin runs body on n threads, and waits for them on a sync.WaitGroup.
func (th threading) forkJoin(n int, body func()) {
	var ended sync.WaitGroup
	ended.Add(n)
	task := func() {
		body()
		ended.Done()
	}
	for range n {
		th.start(task)
	}
	ended.Wait()
}

func init() {
	spawn := func(n int) func(threading) {
		return func(th threading) { measure.PerOp(n, func() { th.forkJoin(n, func() {}) }) }
	}
	register(
		workload{name: "threads/spawn", about: "one thread starts a million empty ones, and waits on a counter", sides: both(spawn(million), loom("spawn", million)), targets: faster(3)},
		workload{name: "threads/spawn-one-core", about: "the same on one processor", sides: both(spawn(million), loom("spawn", million)), targets: faster(3), env: oneProcessor},
		workload{name: "threads/spawn-from-goroutine", about: "the same from a plain goroutine", sides: versus(func() { spawn(million)(virtual) }, func() { spawn(million)(goroutines) })},
		workload{name: "threads/start-join", about: "a thread starts one and joins it", sides: versus(onThread(startAndJoin), goAndWait)},
		workload{name: "threads/start-join-from-goroutine", about: "the same from a plain goroutine", sides: versus(startAndJoin, goAndWait), targets: faster(1.0 / 3)},
		workload{name: "threads/yield-one-core", about: "1000 threads yield in turn on one processor", sides: both(yields(1000), loom("yield", 1000)), targets: faster(3), env: oneProcessor},
	)
	for _, n := range []int{10, 1000, 100_000, million} {
		w := workload{name: fmt.Sprint("threads/yield-", n), about: fmt.Sprint(n, " threads yield in turn"), sides: both(yields(n), loom("yield", n)), slow: n == million}
		if n == 1000 {
			w.targets = faster(3)
		}
		register(w)
	}
	for _, n := range []int{2, 1000, 100_000, million} {
		w := workload{
			name: fmt.Sprint("threads/park-ring-", n), about: fmt.Sprint("a token goes round ", n, " threads by park and unpark; in Go, by channels"),
			sides: append(versus(onThread(func() { parkRing(n) }), func() { channelRing(goroutines, n) }), loom("park-ring", n)), slow: n == million,
		}
		if n == 2 {
			w.targets = faster(3)
		} else if n < million {
			w.targets = faster(2)
		}
		register(w)
	}
	for _, kib := range []int{64, 1024} {
		register(workload{
			name: fmt.Sprintf("threads/deep-%dk", kib), about: fmt.Sprint("start a thread that uses ", kib, " KiB of stack, and join it"),
			sides: append(versus(
				onThread(func() { deep(kib, func(fn func()) { weft.Go(fn).Join() }) }),
				func() { deep(kib, func(fn func()) { goroutines.forkJoin(1, fn) }) }), loom("deep", kib)),
			targets: []target{over("go", 10), over("loom", 2)},
		})
	}
	register(
		workload{name: "threads/sleep", about: "a million threads each sleep for a second", sides: both(sleepers, loom("sleep")), targets: []target{{unit: "ms-cpu", ratio: 3}}},
		workload{
			name: "threads/parked", about: "a million threads are parked; then one full collection", sides: parkedSides(million, 1, descend),
			targets: []target{{unit: "B/thread", most: 380}, {unit: "ms/gc", peer: "go", ratio: 2}},
		},
		workload{
			name: "threads/parked-20-deep", about: "the same, 20 frames deep", sides: parkedSides(million, 20, descend), slow: true,
			targets: []target{{unit: "B/thread", peer: "loom", ratio: 1}, {unit: "ms/gc", peer: "go", ratio: 2}},
		},
		workload{
			name: "threads/parked-20-unlike", about: "the same where no two threads have a local variable alike, so that least is shared", slow: true,
			sides: parkedSides(million, 20, descendUnlike)[:2],
		},
		workload{
			name: "threads/parked-ten-million", about: "the same with ten million, for which goroutines would need 27 GB", slow: true,
			sides: parkedSides(10*million, 1, descend)[:1], targets: []target{{unit: "B/thread", most: 380}},
		},
		workload{name: "threads/idle", about: "CPU used in 2 s, starting 3 s after 100000 threads have parked", sides: idleSides(), slow: true},
	)
}

func startAndJoin() {
	measure.PerOp(million/10, func() {
		for range million / 10 {
			weft.Go(func() {}).Join()
		}
	})
}

func goAndWait() {
	measure.PerOp(million/10, func() {
		for range million / 10 {
			var wg sync.WaitGroup
			wg.Go(func() {})
			wg.Wait()
		}
	})
}

// yields holds its threads at a gate until all of them exist.
func yields(n int) func(threading) {
	each := max(2*million/n, 5)
	return func(th threading) {
		measure.PerOp(n*each, func() {
			gate := th.group()
			gate.Add(n)
			th.forkJoin(n, func() {
				gate.Done()
				gate.Wait()
				for range each {
					th.yield()
				}
			})
		})
	}
}

func ringLaps(n int) int { return max(300_000/n, 1) }

func parkRing(n int) {
	var turn atomic.Int64
	threads := make([]*weft.Thread, n)
	await := func(i int) {
		for turn.Load() != int64(i) {
			weft.Park()
		}
	}
	pass := func(to int) {
		turn.Store(int64(to))
		threads[to].Unpark()
	}
	threads[0] = weft.Current()
	for i := 1; i < n; i++ {
		next := (i + 1) % n
		threads[i] = weft.Go(func() {
			for {
				await(i)
				pass(next)
			}
		})
	}
	laps := ringLaps(n)
	measure.PerOp(laps*n, func() {
		for range laps {
			pass(1)
			await(0)
		}
	})
}

func channelRing(th threading, n int) {
	first := make(chan int)
	last := first
	for range n - 1 {
		in, out := last, make(chan int)
		th.start(func() {
			for v := range in {
				out <- v + 1
			}
		})
		last = out
	}
	laps := ringLaps(n)
	measure.PerOp(laps*n, func() {
		for range laps {
			first <- 1
			measure.Equal(<-last, n)
		}
	})
}

func deep(kib int, startAndJoin func(func())) {
	threads := 50_000 / kib
	body := func() { measure.Descend(kib<<10/measure.FrameBytes, func() {}) }
	measure.PerOp(threads, func() {
		for range threads {
			startAndJoin(body)
		}
	})
}

func sleepers(th threading) {
	before := measure.CPU()
	wall := measure.Once(func() { th.forkJoin(million, func() { th.sleep(time.Second) }) })
	measure.Report((measure.CPU()-before)/1e6, "ms-cpu")
	measure.Report(wall/1e6, "ms")
}

// A parker returns once n threads are waiting for good, depth frames deep.
type parker func(n, depth int)

// A descent calls bottom under depth frames.
type descent func(depth int, bottom func())

func descend(depth int, bottom func()) { measure.Descend(depth, bottom) }

// descendUnlike has frames of about measure.Descend's size, full of random words.
//
//go:noinline
func descendUnlike(depth int, bottom func()) {
	var filler [8]uint64
	for i := range filler {
		filler[i] = rand.Uint64()
	}
	if depth > 1 {
		descendUnlike(depth-1, bottom)
	} else {
		bottom()
	}
	measure.Equal(filler[depth%8] != filler[(depth+1)%8], true)
}

func parkAll(th threading, wait func()) parker { return parkUnder(descend, th, wait) }

func parkUnder(down descent, th threading, wait func()) parker {
	return func(n, depth int) {
		var arrived sync.WaitGroup
		arrived.Add(n)
		bottom := func() {
			arrived.Done()
			wait()
		}
		task := bottom
		if depth > 1 {
			task = func() { down(depth-1, bottom) }
		}
		for range n {
			th.start(task)
		}
		arrived.Wait()
	}
}

var never = make(chan struct{})

func blockForGood() { <-never }

func parkedSides(n, depth int, down descent) []side {
	run := func(park parker) func() {
		return func() {
			debug.FreeOSMemory()
			before := measure.Resident()
			took := measure.Once(func() { park(n, depth) })
			runtime.GC() // ends any cycle that is under way
			collection := measure.Once(runtime.GC)
			debug.FreeOSMemory()
			measure.Report((measure.Resident()-before)/float64(n), "B/thread")
			measure.Report(took/float64(n), "ns/op")
			measure.Report(collection/1e6, "ms/gc")
		}
	}
	return append(versus(run(parkUnder(down, virtual, weft.Park)), run(parkUnder(down, goroutines, blockForGood))), loom("parked", n, depth))
}

func idleSides() []side {
	run := func(park parker) func() {
		return func() {
			park(100_000, 1)
			debug.FreeOSMemory()
			time.Sleep(3 * time.Second)
			before := measure.CPU()
			time.Sleep(2 * time.Second)
			measure.Report((measure.CPU()-before)/1e6, "ms-cpu")
		}
	}
	return versus(run(parkAll(virtual, weft.Park)), run(parkAll(goroutines, blockForGood)))
}
