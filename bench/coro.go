package main

import (
	"fmt"

	"github.com/weft/weft/bench/generators"
	"github.com/weft/weft/bench/measure"
	"github.com/weft/weft/coro"
)

func weftSide(run func()) side { return side{name: "weft", run: run} }

func over(peer string, ratio float64) target { return target{unit: "ns/op", peer: peer, ratio: ratio} }

func init() {
	switchTargets := []target{over("iter.Pull", 6), over("boost", 1)}
	register(
		workload{
			name: "coro/switch", about: "resume a continuation that yields straight back",
			sides:   []side{weftSide(func() { roundTrips(1) }), iterPull("round-robin", 1, 1), loom("switch", 1), boost("switch", 1)},
			targets: switchTargets,
		},
		workload{
			name: "coro/switch-on-thread", about: "the same from a virtual thread, 50 frames deep",
			sides:   []side{weftSide(onThread(func() { roundTrips(50) })), iterPull("round-robin", 1, 50), loom("switch", 50), boost("switch", 50)},
			targets: switchTargets,
		},
		workload{
			name: "coro/typed", about: "the same with a value each way, on a Coroutine",
			sides: []side{weftSide(typedRoundTrips), iterPull("round-robin", 1, 1)},
		},
		workload{
			name: "coro/create", about: "create a continuation, run it to one yield, and to its end",
			sides:   []side{weftSide(createContinuations), iterPull("create"), loom("create"), boost("create")},
			targets: []target{over("iter.Pull", 5), over("loom", 2)},
		},
	)
	for _, n := range []int{10, 1000, 100_000, million} {
		register(workload{
			name: fmt.Sprint("coro/round-robin-", n), about: fmt.Sprint("resume each of ", n, " continuations in turn"),
			sides: []side{weftSide(func() { roundRobin(n, 1) }), iterPull("round-robin", n, 1)}, slow: n == million,
		})
	}
	register(workload{
		name: "coro/round-robin-100000-deep", about: "the same with 100000, 20 frames deep", slow: true,
		sides: []side{weftSide(func() { roundRobin(100_000, 20) }), iterPull("round-robin", 100_000, 20)},
	})

	pull := coro.Pull[int]
	register(
		workload{
			name: "pull/one", about: "take a value from a generator", targets: faster(3),
			sides: []side{weftSide(func() { generators.RoundRobin(pull, 1, 1) }), iterPull("round-robin", 1, 1)},
		},
		workload{
			name: "pull/300", about: "take a value from each of 300 generators in turn", targets: faster(2),
			sides: []side{weftSide(func() { generators.RoundRobin(pull, 300, 1) }), iterPull("round-robin", 300, 1)},
		},
		workload{
			name: "pull/walk-50", about: "a generator that goes down 50 frames for each value",
			sides: []side{weftSide(func() { generators.Walk(pull, 50) }), iterPull("walk", 50)},
		},
		workload{
			name: "pull/create", about: "make a generator of one value, and drain it",
			sides: []side{weftSide(func() { generators.Create(pull) }), iterPull("create")},
		},
		workload{
			name: "pull/same-fringe", about: "a whole program: compare two trees of 100000 nodes",
			sides: []side{weftSide(func() { generators.SameFringe(pull) }), iterPull("same-fringe")},
		},
	)
}

var benchScope = coro.NewScope("bench")

func roundTrips(depth int) {
	c := coro.New(benchScope, func() {
		measure.Descend(depth, func() {
			for {
				coro.Yield(benchScope)
			}
		})
	})
	measure.PerOp(million, func() {
		for range million {
			c.Run()
		}
	})
}

func roundRobin(n, depth int) {
	yields := 0
	all := make([]*coro.Continuation, n)
	for i := range all {
		all[i] = coro.New(benchScope, func() {
			measure.Descend(depth, func() {
				for {
					yields++
					coro.Yield(benchScope)
				}
			})
		})
	}
	laps := max(million/n, 1)
	measure.PerOp(laps*n, func() {
		yields = 0
		for range laps {
			for _, c := range all {
				c.Run()
			}
		}
		measure.Equal(yields, laps*n)
	})
}

func typedRoundTrips() {
	c := coro.NewCoroutine(func(y *coro.Yielder[int, int], n int) int {
		for {
			n = y.Yield(n + 1)
		}
	})
	measure.PerOp(million, func() {
		n := 0
		for range million {
			n, _ = c.Resume(n)
		}
		measure.Equal(n, million)
	})
}

func createContinuations() {
	body := func() { coro.Yield(benchScope) }
	measure.PerOp(million/10, func() {
		for range million / 10 {
			c := coro.New(benchScope, body)
			c.Run()
			c.Run()
			measure.Equal(c.Done(), true)
		}
	})
}
