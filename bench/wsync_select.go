package main

import (
	"context"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/bench/measure"
	"github.com/weft/weft/wsync"
)

func init() {
	register(workload{
		name: "sync/select", about: "a thread selects among three channels, and answers each message; per round trip",
		sides: versus(onThread(weftSelectChannels), goSelectChannels), targets: faster(1.5),
	}, workload{
		name: "sync/select-loop", about: "the same among a channel, a ticker and a context",
		sides: versus(onThread(weftSelectLoop), goSelectLoop), targets: faster(1.5),
	}, workload{
		name: "sync/select-ready", about: "a select among three channels of which one has a value, and the send of that",
		sides: versus(onThread(weftSelectReady), goSelectReady), targets: faster(1.5),
	}, workload{
		name: "sync/select-native", about: "as sync/select, but two of the channels are Go's own",
		sides: versus(onThread(weftSelectNative), goSelectChannels),
	})
}

const selections = 30_000

// askWeft sends to each of requests in turn, and waits for the echo.
func askWeft(replies *wsync.Chan[int], requests ...*wsync.Chan[int]) {
	measure.PerOp(selections, func() {
		for i := range selections {
			requests[i%len(requests)].Send(i)
			measure.Equal(received(replies.Recv()), i)
		}
	})
}

func askGo(replies chan int, requests ...chan int) {
	measure.PerOp(selections, func() {
		for i := range selections {
			requests[i%len(requests)] <- i
			measure.Equal(<-replies, i)
		}
	})
}

func weftSelectChannels() {
	var a, b, c, replies wsync.Chan[int]
	weft.Go(func() {
		var v int
		for {
			wsync.Select(a.RecvCase(&v), b.RecvCase(&v), c.RecvCase(&v))
			replies.Send(v)
		}
	})
	askWeft(&replies, &a, &b, &c)
}

func weftSelectNative() {
	var a, replies wsync.Chan[int]
	b, c := make(chan int), make(chan int)
	weft.Go(func() {
		var v int
		for {
			wsync.Select(a.RecvCase(&v), wsync.GoRecv(b, &v), wsync.GoRecv(c, &v))
			replies.Send(v)
		}
	})
	askWeft(&replies, &a)
}

func goSelectChannels() {
	a, b, c, replies := make(chan int), make(chan int), make(chan int), make(chan int)
	go func() {
		var v int
		for {
			select {
			case v = <-a:
			case v = <-b:
			case v = <-c:
			}
			replies <- v
		}
	}()
	askGo(replies, a, b, c)
}

func weftSelectLoop() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var requests, replies wsync.Chan[int]
	weft.Go(func() {
		ticker := wsync.NewTicker(time.Second)
		var v int
		for {
			switch i, _ := wsync.Select(requests.RecvCase(&v), ticker.Case(), wsync.Done(ctx)); i {
			case 0:
				replies.Send(v)
			case 2:
				return
			}
		}
	})
	askWeft(&replies, &requests)
}

func goSelectLoop() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	requests, replies := make(chan int), make(chan int)
	go func() {
		ticker := time.NewTicker(time.Second)
		for {
			select {
			case v := <-requests:
				replies <- v
			case <-ticker.C:
			case <-ctx.Done():
				return
			}
		}
	}()
	askGo(replies, requests)
}

func weftSelectReady() {
	c := [3]*wsync.Chan[int]{wsync.NewChan[int](1), wsync.NewChan[int](1), wsync.NewChan[int](1)}
	var v int
	measure.PerOp(selections, func() {
		for i := range selections {
			c[i%3].Send(i)
			wsync.Select(c[0].RecvCase(&v), c[1].RecvCase(&v), c[2].RecvCase(&v))
			measure.Equal(v, i)
		}
	})
}

func goSelectReady() {
	c := [3]chan int{make(chan int, 1), make(chan int, 1), make(chan int, 1)}
	var v int
	measure.PerOp(selections, func() {
		for i := range selections {
			c[i%3] <- i
			select {
			case v = <-c[0]:
			case v = <-c[1]:
			case v = <-c[2]:
			}
			measure.Equal(v, i)
		}
	})
}
