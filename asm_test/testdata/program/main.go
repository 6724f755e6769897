// Program is what the tests build in many ways. It prints its engine, and then "ok"
// if threads and continuations work.
package main

import (
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/coro"
)

var modes = map[string]func(){"race": race}

func main() {
	e := weft.Engine()
	fmt.Println(e.Name, "locked:", e.Locked, e.Reason)
	for _, mode := range os.Args[1:] {
		modes[mode]()
	}
	var sum atomic.Int64
	threads := make([]*weft.Thread, 1000)
	for i := range threads {
		threads[i] = weft.Go(func() { sum.Add(int64(onThread(i))) })
	}
	for _, t := range threads {
		t.Join()
	}
	if sum.Load() == 999*1000 {
		fmt.Println("ok")
	}
}

//go:noinline
func onThread(n int) int {
	next, stop := coro.Pull(func(yield func(int) bool) {
		for yield(n) {
			weft.Sleep(time.Microsecond)
		}
	})
	defer stop()
	a, _ := next()
	b, _ := next()
	return a + b
}

var racy int

// race has two threads write one variable, the second long after the first has ended.
func race() {
	weft.Go(func() { racy++ })
	time.Sleep(50 * time.Millisecond)
	weft.Go(func() { racy++ }).Join()
}
