package main

import (
	"fmt"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/bench/measure"
	"github.com/weft/weft/sim"
	"github.com/weft/weft/wsync"
)

// bubble has the same test with Go's channels and timers, under testing/synctest.
var bubble = goProgram("bubble")

func init() {
	for _, size := range []struct{ clients, requests int }{{4, 10}, {100, 200}} {
		register(workload{
			name:  fmt.Sprint("sim/requests-", size.clients),
			about: fmt.Sprintf("a whole test in virtual time: %d clients each sleep and call a server with a timeout, %d times", size.clients, size.requests),
			sides: []side{
				{name: "weft", run: func() { simulateRequests(size.clients, size.requests) }},
				{name: "synctest", program: bubble, args: []string{fmt.Sprint(size.clients), fmt.Sprint(size.requests)}},
			},
			targets: faster(3),
		})
	}
}

func simulateRequests(clients, requests int) {
	const total = 20_000
	// As sim.Test does it, but one run at a time, like the peer. The replays count as runs.
	runs, config := 0, sim.Config{Seeds: 16 * max(total/16/(clients*requests), 1), Parallel: 1}
	took := measure.Steady(func() {
		runs = 0
		_, err := config.Search(func() {
			runs++
			serveRequests(clients, requests)
		})
		measure.Check(err)
	})
	measure.Report(took/float64(runs*clients*requests), "ns/op")
}

func serveRequests(clients, requests int) {
	calls := wsync.NewChan[*wsync.Chan[int]](0)
	server := weft.Go(func() {
		for reply := range calls.All() {
			reply.Send(1)
		}
	})
	var done wsync.WaitGroup
	for id := range clients {
		done.Go(func() {
			reply := wsync.NewChan[int](1)
			for i := range requests {
				weft.Sleep(time.Duration(1+(id+i)%7) * time.Millisecond)
				calls.Send(reply)
				v, _ := reply.RecvTimeout(time.Second)
				measure.Equal(v, 1)
			}
		})
	}
	done.Wait()
	calls.Close()
	server.Join()
}
