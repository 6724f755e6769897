package main

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"strings"
	"sync"

	"github.com/weft/weft/bench/measure"
	"github.com/weft/weft/wsync"
)

// Whole programs, which weft was not tuned to. Each is written once, over a kit, so
// both sides pay for the same indirection.

type kit struct {
	threading
	pipe  func(capacity int) pipe
	mutex func() sync.Locker
}

type pipe struct {
	send    func(int)
	receive func() (int, bool)
	close   func()
}

func (p pipe) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for v, ok := p.receive(); ok && yield(v); v, ok = p.receive() {
		}
	}
}

var weftKit = kit{virtual, func(capacity int) pipe {
	c := wsync.NewChan[int](capacity)
	return pipe{func(v int) { c.Send(v) }, func() (int, bool) { v, err := c.Recv(); return v, err == nil }, c.Close}
}, func() sync.Locker { return new(wsync.Mutex) }}

var goKit = kit{goroutines, func(capacity int) pipe {
	c := make(chan int, capacity)
	return pipe{func(v int) { c <- v }, func() (int, bool) { v, ok := <-c; return v, ok }, func() { close(c) }}
}, func() sync.Locker { return new(sync.Mutex) }}

func init() {
	program := func(name, about string, run func(kit)) workload {
		timed := func(k kit) func() {
			return func() { measure.Report(measure.Steady(func() { run(k) })/1e6, "ms") }
		}
		return workload{name: "programs/" + name, about: about, sides: versus(onThread(timed(weftKit)), timed(goKit))}
	}
	register(
		program("sieve", "the primes under 3000, by a chain of filtering threads", func(k kit) { measure.Equal(sieve(k, 3000), 430) }),
		program("sieve-10x", "the primes under 30000", func(k kit) { measure.Equal(sieve(k, 30_000), 3245) }),
		program("word-count", "16 workers count the words of 20000 lines into 8 locked maps", wordCount),
		program("bank", "5000 clients each ask 50 account threads for 20 withdrawals", bank),
	)
}

// sieve returns how many primes there are below limit.
func sieve(k kit, limit int) (primes int) {
	source := k.pipe(0)
	k.start(func() {
		for n := 2; n < limit; n++ {
			source.send(n)
		}
		source.close()
	})
	for last := source; ; primes++ {
		prime, ok := last.receive()
		if !ok {
			return primes
		}
		in, out := last, k.pipe(0)
		k.start(func() {
			for n := range in.all() {
				if n%prime != 0 {
					out.send(n)
				}
			}
			out.close()
		})
		last = out
	}
}

const wordsInLine = 12

var corpus = sync.OnceValue(func() (lines []string) {
	frequency := rand.NewZipf(rand.New(rand.NewPCG(1, 1)), 1.2, 1, 5000)
	for range 20_000 {
		var line strings.Builder
		for range wordsInLine {
			fmt.Fprintf(&line, "w%x ", frequency.Uint64())
		}
		lines = append(lines, line.String())
	}
	return lines
})

func wordCount(k kit) {
	const workers = 16
	var shards [8]struct {
		sync.Locker
		counts map[string]int
	}
	for i := range shards {
		shards[i].Locker, shards[i].counts = k.mutex(), map[string]int{}
	}
	lines, finished := k.pipe(64), k.pipe(workers)
	for range workers {
		k.start(func() {
			words := 0
			for i := range lines.all() {
				for word := range strings.FieldsSeq(corpus()[i]) {
					shard := &shards[int(word[len(word)-1])%len(shards)]
					shard.Lock()
					shard.counts[word]++
					shard.Unlock()
					words++
				}
			}
			finished.send(words)
		})
	}
	for i := range corpus() {
		lines.send(i)
	}
	lines.close()
	measure.Equal(sumOf(finished, workers), wordsInLine*len(corpus()))
}

func sumOf(p pipe, n int) (sum int) {
	for range n {
		v, _ := p.receive()
		sum += v
	}
	return sum
}

func bank(k kit) {
	const accounts, clients, withdrawals = 50, 5000, 20
	requests, replies, finished := make([]pipe, accounts), make([]pipe, clients), k.pipe(0)
	for i := range requests {
		requests[i] = k.pipe(0)
		defer requests[i].close()
		k.start(func() {
			for client := range requests[i].all() {
				replies[client].send(1)
			}
		})
	}
	for client := range replies {
		replies[client] = k.pipe(1)
		k.start(func() {
			cash := 0
			for range withdrawals {
				requests[rand.IntN(accounts)].send(client)
				cash += sumOf(replies[client], 1)
			}
			finished.send(cash)
		})
	}
	measure.Equal(sumOf(finished, clients), clients*withdrawals)
}
