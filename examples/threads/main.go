// Threads makes a virtual and a platform thread with the same API, and interrupts both.
package main

import (
	"fmt"
	"time"

	"github.com/weft/weft"
)

func main() {
	for _, builder := range []weft.Builder{weft.Virtual(), weft.Platform()} {
		t := builder.Name("sleeper").Unstarted(func() {
			fmt.Println(weft.Current())
			fmt.Println("Sleep returned", weft.Sleep(time.Hour))
		})
		fmt.Println(t)
		t.Start()
		for t.State() != weft.StateTimedWaiting {
			weft.Sleep(time.Millisecond)
		}
		fmt.Println(t)
		t.Interrupt()
		t.Join()
		fmt.Print(t, "\n\n")
	}
}
