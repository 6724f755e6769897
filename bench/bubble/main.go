// Bubble is the testing/synctest side of the workloads in ../sim.go.
//
//	bubble clients requests
package main

import (
	"flag"
	"os"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weft/weft/bench/measure"
)

func main() {
	const total = 20_000
	test := func(t *testing.T) {
		clients, err := strconv.Atoi(flag.Arg(0))
		measure.Check(err)
		requests, err := strconv.Atoi(flag.Arg(1))
		measure.Check(err)
		measure.PerOp(total, func() {
			for range total / (clients * requests) {
				synctest.Test(t, func(*testing.T) { serveRequests(clients, requests) })
			}
		})
		os.Exit(0) // before package testing prints its verdict
	}
	testing.Main(func(string, string) (bool, error) { return true, nil }, []testing.InternalTest{{Name: "bubble", F: test}}, nil, nil)
}

func serveRequests(clients, requests int) {
	calls := make(chan chan int)
	var server, done sync.WaitGroup
	server.Go(func() {
		for reply := range calls {
			reply <- 1
		}
	})
	for id := range clients {
		done.Go(func() {
			reply, timeout := make(chan int, 1), time.NewTimer(time.Second)
			for i := range requests {
				time.Sleep(time.Duration(1+(id+i)%7) * time.Millisecond)
				calls <- reply
				timeout.Reset(time.Second)
				v := 0
				select {
				case v = <-reply:
				case <-timeout.C:
				}
				measure.Equal(v, 1)
			}
		})
	}
	done.Wait()
	close(calls)
	server.Wait()
}
