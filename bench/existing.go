package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/bench/measure"
)

// Existing code: the two sides differ only in weft.Go for the go statement.

func init() {
	keepsUp := faster(0.8)
	register(
		workload{name: "existing/channel-chain", about: "start 100000 threads that each wait on a Go channel for the next", sides: both(channelChain), targets: keepsUp},
		workload{name: "existing/channel-ping-pong", about: "two threads pass a token over Go channels", sides: both(func(th threading) { channelRing(th, 2) }), targets: keepsUp},
		workload{name: "existing/time-sleep", about: "10000 threads each call time.Sleep for a millisecond, 5 times", sides: both(timeSleepers), targets: keepsUp},
		workload{name: "existing/http-fan-out", about: "a thread for each request to a net/http server, 64 at a time", sides: both(httpFanOut), targets: keepsUp},
		workload{name: "existing/mutex", about: "1000 threads contend for a sync.Mutex", sides: both(syncMutexContention), targets: keepsUp},
		workload{name: "existing/sometimes-blocks", about: "100000 short threads, of which one in 20 asks a goroutine over a channel", sides: both(sometimesBlocks), targets: keepsUp},
		workload{name: "existing/compute", about: "8 threads compute for tens of milliseconds without yielding", sides: both(compute), targets: keepsUp},
		workload{name: "existing/fork-two", about: "a thread forks 100 µs of work, does as much itself, and joins", sides: versus(
			onThread(func() { forkTwo(func(fn func()) func() { t := weft.Go(fn); return func() { t.Join() } }) }),
			func() {
				forkTwo(func(fn func()) func() { var wg sync.WaitGroup; wg.Go(fn); return wg.Wait })
			}), targets: keepsUp},
		workload{
			name: "existing/lateness", about: "how late a plain goroutine wakes while 1000 threads yield on every processor",
			sides:   versus(func() { lateness(virtual) }, func() { lateness(goroutines) }),
			targets: []target{{unit: "µs/timer", most: 500}, {unit: "µs/channel", most: 500}},
		},
	)
}

func channelChain(th threading) {
	const n = 100_000
	measure.PerOp(n, func() {
		first := make(chan int)
		last := first
		for range n {
			out, in := last, make(chan int)
			th.start(func() { out <- 1 + <-in })
			last = in
		}
		last <- 0
		measure.Equal(<-first, n)
	})
}

func timeSleepers(th threading) {
	const n, naps = 10_000, 5
	measure.PerOp(n*naps, func() {
		th.forkJoin(n, func() {
			for range naps {
				time.Sleep(time.Millisecond)
			}
		})
	})
}

func httpFanOut(th threading) {
	const width, waves = 64, 20
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "hello") }))
	defer server.Close()
	client := http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: width}}
	measure.PerOp(width*waves, func() {
		for range waves {
			th.forkJoin(width, func() {
				response, err := client.Get(server.URL)
				measure.Check(err)
				body, err := io.ReadAll(response.Body)
				measure.Check(err)
				measure.Equal(string(body), "hello")
			})
		}
	})
}

func syncMutexContention(th threading) {
	const n, each = 1000, 1000
	measure.PerOp(n*each, func() {
		var mu sync.Mutex
		count := 0
		th.forkJoin(n, func() {
			for range each {
				mu.Lock()
				count++
				mu.Unlock()
			}
		})
		measure.Equal(count, n*each)
	})
}

func sometimesBlocks(th threading) {
	const n = 100_000
	answers := make(chan int)
	go func() {
		for {
			answers <- 1
		}
	}()
	measure.PerOp(n, func() {
		var started atomic.Int64
		th.forkJoin(n, func() {
			if started.Add(1)%20 == 0 {
				<-answers
				<-answers
			}
		})
	})
}

//go:noinline
func work(steps int) {
	var x uint64
	for range steps {
		x = x*6364136223846793005 + 1442695040888963407
	}
	measure.Equal(x != 0, true)
}

func compute(th threading) {
	measure.PerOp(8, func() { th.forkJoin(8, func() { work(30 * million) }) })
}

func forkTwo(fork func(func()) (join func())) {
	const rounds, steps = 200, 100_000
	measure.PerOp(rounds, func() {
		for range rounds {
			join := fork(func() { work(steps) })
			work(steps)
			join()
		}
	})
}

func lateness(th threading) {
	const samples, nap = 200, 1300 * time.Microsecond
	sent := make(chan time.Time)
	var wanted atomic.Bool
	for range 1000 {
		th.start(func() {
			for {
				if wanted.Load() && wanted.CompareAndSwap(true, false) {
					select {
					case sent <- time.Now():
					default:
						wanted.Store(true)
					}
				}
				th.yield()
			}
		})
	}
	time.Sleep(100 * time.Millisecond)
	var timers, channels []float64
	for range samples {
		timers = append(timers, measure.Once(func() { time.Sleep(nap) })-float64(nap))
		wanted.Store(true)
		channels = append(channels, float64(time.Since(<-sent)))
	}
	measure.Report(measure.Median(timers)/1e3, "µs/timer")
	measure.Report(measure.Median(channels)/1e3, "µs/channel")
}
