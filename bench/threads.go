package main

import (
	"runtime"
	"sync"

	"github.com/weft/weft"
	"github.com/weft/weft/bench/measure"
)

const million = 1_000_000

var iterPull = goProgram("iterpull")

func init() {
	register(workload{
		name: "threads/yield-1000", about: "1,000 threads each yield to the scheduler",
		sides:   versus(func() { yields(func(fn func()) { weft.Go(fn) }, weft.Yield) }, func() { yields(func(fn func()) { go fn() }, runtime.Gosched) }),
		targets: faster(3),
	})
}

func yields(start func(func()), yield func()) {
	measure.PerOp(million, func() {
		var done sync.WaitGroup
		done.Add(1000)
		for range 1000 {
			start(func() {
				for range 1000 {
					yield()
				}
				done.Done()
			})
		}
		done.Wait()
	})
}
