package main

import (
	"slices"
	"sync"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/bench/measure"
	"github.com/weft/weft/diag"
	"github.com/weft/weft/wsync"
)

func init() {
	var modes []side
	for _, mode := range []string{"throughput", "pausetime", "deterministic"} {
		modes = append(modes, side{name: mode, run: stackBurst, env: []string{"WEFT=carriers=1,stackmode=" + mode}})
	}
	register(workload{
		name: "stacks/modes", about: "start and resume 20,000 threads with 10 KiB stacks: each switch's time, and peak memory", sides: modes,
	}, workload{
		name: "stacks/budget", about: "wake 10,000 threads with 10 KiB stacks in turn, with a budget of 16 MiB and with none",
		sides: []side{{name: "budget", run: stackRing, env: []string{"WEFT=stackbudget=16MiB"}}, {name: "none", run: stackRing}},
	}, workload{
		name: "stacks/compact", about: "compact 10,000 resident threads with 10 KiB stacks", sides: []side{{name: "weft", run: stackCompaction}},
	})
}

// deepFrames makes a stack of about 10 KiB.
const deepFrames = 10 << 10 / measure.FrameBytes

// stackBurst times the gaps between one thread's parking and the next one's running.
func stackBurst() {
	const threads = 20_000
	gaps, left := make([]float64, 0, 2*threads), time.Now()
	var mu sync.Mutex // in case of a hand-over
	switched := func(arrived bool) {
		mu.Lock()
		defer mu.Unlock()
		if arrived {
			gaps = append(gaps, float64(time.Since(left)))
		}
		left = time.Now()
	}
	took := measure.Once(onThread(func() {
		inGroup(threads, func() {
			switched(true)
			measure.Descend(deepFrames, func() {
				switched(false)
				weft.Yield()
				switched(true)
			})
			switched(false)
		})
	}))
	slices.Sort(gaps)
	measure.Report(took/threads, "ns/thread")
	measure.Report(gaps[len(gaps)/2], "ns-median")
	measure.Report(gaps[len(gaps)*99/100], "ns-p99")
	measure.Report(measure.PeakResident()/(1<<20), "MiB")
}

// deepCrowd starts threads with deep stacks, and returns a round that wakes each once.
func deepCrowd(n int) (round func()) {
	var awake wsync.WaitGroup
	threads := make([]*weft.Thread, n)
	awake.Add(n)
	for i := range threads {
		threads[i] = weft.Go(func() {
			measure.Descend(deepFrames, func() {
				for {
					awake.Done()
					weft.Park()
				}
			})
		})
	}
	awake.Wait()
	return onThread(func() {
		awake.Add(n)
		for _, t := range threads {
			t.Unpark()
		}
		awake.Wait()
	})
}

func stackRing() {
	const threads = 10_000
	measure.PerOp(threads, deepCrowd(threads))
	measure.Report(float64(diag.ReadMetrics().ResidentBytes)/(1<<20), "MiB-resident")
}

func stackCompaction() {
	measure.Steady(deepCrowd(10_000))
	c := diag.Compact()
	measure.Report(float64(c.Took)/1e6, "ms")
	measure.Report(float64(c.Before.RuntimeBytes)/(1<<20), "MiB-before")
	measure.Report(float64(c.After.RuntimeBytes)/(1<<20), "MiB-after")
}
