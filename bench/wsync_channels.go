package main

import (
	"fmt"
	"sync/atomic"

	"github.com/weft/weft"
	"github.com/weft/weft/bench/measure"
	"github.com/weft/weft/wsync"
)

func init() {
	register(workload{
		name: "sync/pingpong", about: "two threads pass a token over unbuffered channels; per hand-off",
		sides: append(versus(onThread(func() { weftRing(weftCrew, 2) }), func() { goRing(2) }), loom("channel-ring", 2)), targets: faster(3),
	}, workload{
		name: "sync/pingpong-goroutines", about: "the same between plain goroutines",
		sides: versus(func() { weftRing(goCrew, 2) }, func() { goRing(2) }),
	})
	for _, size := range []int{1000, 100_000} {
		register(workload{
			name: fmt.Sprint("sync/ring-", size), about: "a token goes round a ring of threads over unbuffered channels; per hand-off",
			sides: append(versus(onThread(func() { weftRing(weftCrew, size) }), func() { goRing(size) }), loom("channel-ring", size)), targets: faster(2),
		})
	}
	for _, pairs := range []int{1, 4, 500} {
		register(workload{
			name: fmt.Sprint("sync/buffered-", pairs), about: "that many producers and as many consumers share a channel of 128; per item",
			sides: versus(func() { weftPipeline(pairs, 0) }, func() { goPipeline(pairs, 0) }), targets: faster(2),
		})
	}
	register(workload{
		name: "sync/buffered-work", about: "four producers and four consumers that compute a little for each item",
		sides: versus(func() { weftPipeline(4, 200) }, func() { goPipeline(4, 200) }),
	}, workload{
		name: "sync/skynet", about: "a tree of threads, ten to a parent, sums a million leaves over channels",
		sides:   append(versus(func() { skynet(weftSkynet) }, func() { skynet(goSkynet) }), loom("skynet")),
		targets: []target{{unit: "ms", ratio: 3}, {unit: "MiB", peer: "go", ratio: 1}},
	})
}

const ringHandOffs = 300_000

// weftRing is a ring of that size, the caller among them.
func weftRing(c crew, size int) {
	links := make([]*wsync.Chan[int], size)
	for i := range links {
		links[i] = wsync.NewChan[int](0)
	}
	for i := 1; i < size; i++ {
		in, out := links[i-1], links[i]
		c.start(func() {
			for {
				v, err := in.Recv()
				if err != nil || out.Send(v+1) != nil {
					return
				}
			}
		})
	}
	measure.PerOp(ringHandOffs, func() {
		for range ringHandOffs / size {
			measure.Check(links[0].Send(1))
			measure.Equal(received(links[size-1].Recv()), size)
		}
	})
}

func goRing(size int) {
	links := make([]chan int, size)
	for i := range links {
		links[i] = make(chan int)
	}
	for i := 1; i < size; i++ {
		in, out := links[i-1], links[i]
		go func() {
			for v := range in {
				out <- v + 1
			}
		}()
	}
	measure.PerOp(ringHandOffs, func() {
		for range ringHandOffs / size {
			links[0] <- 1
			measure.Equal(<-links[size-1], size)
		}
	})
}

// pipeline has each of the pairs of threads call produce and consume, which returns
// the sum of its items.
func pipeline(c crew, pairs int, produce func(n int), consume func(n int) int) {
	measure.PerOp(million, func() {
		var sum atomic.Int64
		c.together(2*pairs, func(i int) {
			if i%2 == 0 {
				produce(million / pairs)
			} else {
				sum.Add(int64(consume(million / pairs)))
			}
		})
		measure.Equal(sum.Load(), million)
	})
}

func weftPipeline(pairs, work int) {
	c := wsync.NewChan[int](128)
	pipeline(weftCrew, pairs, func(n int) {
		for range n {
			scramble(work)
			c.Send(1)
		}
	}, func(n int) (sum int) {
		for range n {
			v, _ := c.Recv()
			sum += v
			scramble(work)
		}
		return sum
	})
}

func goPipeline(pairs, work int) {
	c := make(chan int, 128)
	pipeline(goCrew, pairs, func(n int) {
		for range n {
			scramble(work)
			c <- 1
		}
	}, func(n int) (sum int) {
		for range n {
			sum += <-c
			scramble(work)
		}
		return sum
	})
}

// skynet reports the peak memory of a first round, and the time of later ones.
func skynet(sum func() int64) {
	round := func() { measure.Equal(sum(), million*(million-1)/2) }
	round()
	peak := measure.PeakResident()
	measure.Report(measure.Steady(round)/1e6, "ms")
	measure.Report(peak/(1<<20), "MiB")
}

func weftSkynet() int64 {
	out := wsync.NewChan[int64](1)
	weft.Go(func() { weftSkynetNode(out, 0, million) })
	return received(out.Recv())
}

func weftSkynetNode(out *wsync.Chan[int64], first, size int64) {
	if size == 1 {
		out.Send(first)
		return
	}
	in := wsync.NewChan[int64](10)
	for i := range int64(10) {
		first, size := first+i*size/10, size/10
		weft.Go(func() { weftSkynetNode(in, first, size) })
	}
	var sum int64
	for range 10 {
		v, _ := in.Recv()
		sum += v
	}
	out.Send(sum)
}

func goSkynet() int64 {
	out := make(chan int64, 1)
	go goSkynetNode(out, 0, million)
	return <-out
}

func goSkynetNode(out chan<- int64, first, size int64) {
	if size == 1 {
		out <- first
		return
	}
	in := make(chan int64, 10)
	for i := range int64(10) {
		go goSkynetNode(in, first+i*size/10, size/10)
	}
	var sum int64
	for range 10 {
		sum += <-in
	}
	out <- sum
}
