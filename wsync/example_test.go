package wsync_test

import (
	"context"
	"fmt"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/wsync"
)

func Example() {
	var (
		mu    wsync.Mutex
		group wsync.WaitGroup
		sum   int
	)
	for i := range 1000 {
		group.Go(func() {
			mu.Lock()
			defer mu.Unlock()
			sum += i
		})
	}
	group.Wait()
	fmt.Println(sum)
	// Output: 499500
}

func ExampleChan() {
	squares := wsync.NewChan[int](2)
	weft.Go(func() {
		defer squares.Close()
		for i := range 4 {
			if squares.Send(i*i) != nil {
				return
			}
		}
	})
	for square := range squares.All() {
		fmt.Print(square, " ")
	}
	// Output: 0 1 4 9
}

// A connection's writer waits for an outgoing message, a heartbeat or cancellation.
func ExampleSelect() {
	ctx, cancel := context.WithCancel(context.Background())
	var outgoing wsync.Chan[string]
	writer := weft.Go(func() {
		heartbeat := wsync.NewTicker(time.Hour)
		var message string
		for {
			switch i, err := wsync.Select(outgoing.RecvCase(&message), heartbeat.Case(), wsync.Done(ctx)); {
			case err != nil:
				fmt.Println("stopped:", err)
				return
			case i == 0:
				fmt.Println("write", message)
			case i == 1:
				fmt.Println("ping")
			}
		}
	})
	outgoing.Send("hello")
	cancel()
	writer.Join()
	// Output:
	// write hello
	// stopped: context canceled
}

func ExampleMonitor() {
	var m wsync.Monitor
	ready := false
	weft.Go(func() {
		m.Do(func() {
			ready = true
			m.NotifyAll()
		})
	})
	m.Do(func() {
		for !ready && m.Wait() == nil {
		}
		fmt.Println("ready:", ready)
	})
	// Output: ready: true
}

func ExampleReentrantMutex_LockTimeout() {
	mu := wsync.ReentrantMutex{Fair: true}
	mu.Lock()
	defer mu.Unlock()
	weft.Go(func() { fmt.Println(mu.LockTimeout(time.Millisecond)) }).Join()
	// Output: weft: timed out
}

func ExampleBarrier() {
	var group wsync.WaitGroup
	step := 0
	barrier := wsync.NewBarrier(3, func() {
		step++
		fmt.Println("all have finished step", step)
	})
	for range 3 {
		group.Go(func() {
			barrier.Wait()
			barrier.Wait()
		})
	}
	group.Wait()
	// Output:
	// all have finished step 1
	// all have finished step 2
}

func ExampleMap_ComputeIfAbsent() {
	var pages wsync.Map[string, string]
	var group wsync.WaitGroup
	for range 100 {
		group.Go(func() {
			pages.ComputeIfAbsent("/", func() (string, error) {
				fmt.Println("rendering")
				return "home", weft.Sleep(time.Millisecond)
			})
		})
	}
	group.Wait()
	fmt.Println(pages.Load("/"))
	// Output:
	// rendering
	// home true
}
