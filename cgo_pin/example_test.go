package cgopin_test

import (
	"fmt"
	"time"

	"github.com/weft/weft"
	cgopin "github.com/weft/weft/cgo_pin"
)

func ExampleDo() {
	weft.Go(func() {
		cgopin.Do(func() {
			// A C library's thread-local state would be the same on both sides of this.
			weft.Sleep(time.Millisecond)
			fmt.Println(cgopin.Pinned())
		})
		fmt.Println(cgopin.Pinned())
	}).Join()
	// Output:
	// Pin
	// not pinned
}

func ExamplePool() {
	pool := cgopin.NewPool(4)
	defer pool.Close()
	weft.Go(func() {
		var answer int
		err := pool.Call(func() { answer = 42 }) // a native call that blocks
		fmt.Println(answer, err)
	}).Join()
	// Output: 42 <nil>
}
