package weft_test

import (
	"fmt"
	"time"

	"github.com/weft/weft"
)

func ExampleScopedValue() {
	user := weft.NewScopedValue[string]()
	user.With("ann", func() {
		user.With("root", func() { fmt.Println(user.Get()) })
		fmt.Println(user.Get())
	})
	_, bound := user.Get()
	fmt.Println(bound)
	// Output:
	// root true
	// ann true
	// false
}

func ExampleLoop() {
	var loop weft.Loop
	weft.Virtual().Scheduler(&loop).Start(func() {
		fmt.Println("the door creaks")
		loop.NextFrame()
		fmt.Println("the door is open")
	})
	for frame := range 2 {
		fmt.Println("frame", frame)
		loop.Run(4 * time.Millisecond)
	}
	// Output:
	// frame 0
	// the door creaks
	// frame 1
	// the door is open
}
