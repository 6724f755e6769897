package coro_test

import (
	"fmt"
	"slices"

	"github.com/weft/weft/coro"
)

func Example() {
	scope := coro.NewScope("example")
	c := coro.New(scope, func() {
		fmt.Println("first half")
		coro.Yield(scope)
		fmt.Println("second half")
	})
	for !c.Done() {
		fmt.Println("run")
		c.Run()
	}
	// Output:
	// run
	// first half
	// run
	// second half
}

func ExampleContinuation_Close() {
	scope := coro.NewScope("example")
	c := coro.New(scope, func() {
		defer fmt.Println("cleaned up")
		coro.Yield(scope)
		fmt.Println("not reached")
	})
	c.Run()
	c.Close()
	// Output: cleaned up
}

func ExampleNewCoroutine() {
	mean := coro.NewCoroutine(func(y *coro.Yielder[float64, float64], sum float64) float64 {
		for n := 1.0; ; n++ {
			sum += y.Yield(sum / n)
		}
	})
	defer mean.Close()
	for _, v := range []float64{10, 20, 60} {
		soFar, _ := mean.Resume(v)
		fmt.Println(soFar)
	}
	// Output:
	// 10
	// 15
	// 30
}

func ExamplePull() {
	next, stop := coro.Pull(slices.Values([]string{"warp", "weft"}))
	defer stop()
	for range 3 {
		fmt.Println(next())
	}
	// Output:
	// warp true
	// weft true
	//  false
}
