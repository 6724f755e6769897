// Million starts a million virtual threads, parks them all, wakes them and joins
// them. Then it does the same with goroutines, and prints what each took.
//
//	go run ./examples/million [-n threads]
package main

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weft/weft"
)

func main() {
	n := flag.Int("n", 1_000_000, "how many threads")
	flag.Parse()
	if *n < 1 || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "million: -n must be at least 1, and there are no other arguments")
		os.Exit(2)
	}
	if err := weft.Configure(weft.Config{}); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	fmt.Printf("engine: %v\n\n", weft.Engine())
	fmt.Printf("%-26s %15s %15s %12s\n", "", "start and park", "wake and join", "bytes each")
	measure("virtual threads", *n, parkThreads)
	measure("goroutines", *n, parkGoroutines)
}

// parkThreads returns once n threads are parked. finish wakes and joins them.
func parkThreads(n int) (finish func()) {
	var released atomic.Bool
	wait := func() {
		for !released.Load() {
			weft.Park()
		}
	}
	threads := make([]*weft.Thread, n)
	for i := range threads {
		threads[i] = weft.Go(wait)
	}
	for _, t := range threads {
		for t.State() != weft.StateWaiting {
			time.Sleep(time.Millisecond)
		}
	}
	return func() {
		released.Store(true)
		for _, t := range threads {
			t.Unpark()
		}
		for _, t := range threads {
			t.Join()
		}
	}
}

func parkGoroutines(n int) (finish func()) {
	released := make(chan struct{})
	var arrived, ended sync.WaitGroup
	arrived.Add(n)
	ended.Add(n)
	wait := func() {
		arrived.Done()
		<-released
		ended.Done()
	}
	for range n {
		go wait()
	}
	arrived.Wait()
	return func() {
		close(released)
		ended.Wait()
	}
}

func measure(name string, n int, park func(int) (finish func())) {
	before := memory()
	began := time.Now()
	finish := park(n)
	parking := time.Since(began)
	each := (memory() - before) / float64(n)
	began = time.Now()
	finish()
	waking := time.Since(began)
	fmt.Printf("%-26s %15v %15v %12.0f\n", fmt.Sprint(n, " ", name), parking.Round(time.Millisecond), waking.Round(time.Millisecond), each)
}

// memory returns the bytes that the process holds, once its garbage is gone.
func memory() float64 {
	runtime.GC()
	debug.FreeOSMemory()
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return float64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}
