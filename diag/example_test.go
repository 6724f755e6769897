package diag_test

import (
	"fmt"
	"log"
	"os"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/diag"
	"github.com/weft/weft/wsync"
)

func ExampleSnapshot() {
	var accounts wsync.Monitor
	accounts.Enter()
	teller := weft.Virtual().Name("teller").Start(func() { accounts.Do(func() {}) })
	for teller.State() != weft.StateBlocked {
		weft.Yield()
	}
	for _, chain := range diag.Snapshot().Chains {
		waiter := chain.Threads[0]
		fmt.Println(chain.Kind, "chain:", waiter.Name, "is", waiter.State, "in", waiter.Stack.Operation())
	}
	accounts.Exit()
	teller.Join()
	// Output: open chain: teller is blocked in wsync.(*Monitor).Do
}

func ExampleStartRecording() {
	recorder := diag.StartRecording(diag.RecordOptions{NoCPU: true})
	weft.Sleep(time.Millisecond)
	for _, wait := range recorder.Stop().Report().Waits {
		fmt.Println(wait.Count, wait.What)
	}
	// Output: 1 weft.Sleep
}

func ExampleWatch() {
	stop := diag.Watch(diag.Watcher{
		OnDeadlock: func(c diag.Chain) {
			log.Print(c)
			os.Exit(1) // for the supervisor to restart us
		},
		OnStall: func(c diag.Chain) { log.Print(c) },
	})
	defer stop()
}
