// Continuation runs a function a step at a time, and looks at it between steps.
package main

import (
	"fmt"

	"github.com/weft/weft/coro"
)

var steps = coro.NewScope("steps")

// hanoi yields from the bottom of its recursion, which needs no change of shape.
func hanoi(discs int, from, to, via string) {
	if discs == 0 {
		return
	}
	hanoi(discs-1, from, via, to)
	fmt.Printf("disc %d: %s to %s", discs, from, to)
	coro.Yield(steps)
	hanoi(discs-1, via, to, from)
}

func main() {
	c := coro.New(steps, func() { hanoi(3, "A", "C", "B") })
	for c.Run(); !c.Done(); c.Run() {
		fmt.Printf("  (suspended %d frames deep)\n", len(c.Trace()))
	}
}
