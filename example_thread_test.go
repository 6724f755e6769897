package weft_test

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/weft/weft"
)

func ExampleGo() {
	t := weft.Go(func() {
		weft.Sleep(time.Millisecond)
		fmt.Println("virtual:", weft.Current().IsVirtual())
	})
	t.Join()
	fmt.Println(t.State())
	// Output:
	// virtual: true
	// terminated
}

func ExamplePark() {
	var ready atomic.Bool
	t := weft.Go(func() {
		for !ready.Load() {
			weft.Park()
		}
		fmt.Println("ready")
	})
	ready.Store(true)
	t.Unpark()
	t.Join()
	// Output: ready
}

func ExampleThread_Interrupt() {
	t := weft.Go(func() { fmt.Println(weft.Sleep(time.Hour)) })
	t.Interrupt()
	t.Join()
	// Output: weft: interrupted
}

func ExampleBuilder_OnPanic() {
	t := weft.Virtual().Numbered("job-", 1).OnPanic(func(t *weft.Thread, err *weft.PanicError) {
		fmt.Println(t.Name(), "failed:", err.Value)
	}).Start(func() { panic("out of thread") })
	fmt.Println(t.Join())
	// Output:
	// job-1 failed: out of thread
	// panic: out of thread
}
