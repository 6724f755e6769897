//go:build pull

package main

import (
	"iter"
	"time"

	"github.com/weft/weft"
)

func init() { modes["pull"] = pull }

// pull uses Go's own iterators across parks, made both outside a thread and in one.
func pull() {
	count := func(yield func(int) bool) {
		for i := 0; yield(i); i++ {
			weft.Sleep(time.Microsecond)
			time.Sleep(time.Microsecond)
		}
	}
	if _, err := weft.NewBoundPool("bound", 0); err == nil {
		panic("a bound pool's locked threads would make this fatal")
	}
	var threads []*weft.Thread
	for range 20 {
		outside, stop := iter.Pull(count)
		threads = append(threads, weft.Go(func() {
			defer stop()
			inside, stop := iter.Pull(count)
			defer stop()
			for want := range 10 {
				a, _ := outside()
				weft.Sleep(time.Microsecond)
				if b, _ := inside(); a != want || b != want {
					panic("wrong value")
				}
				weft.Yield()
			}
		}))
	}
	for _, t := range threads {
		t.Join()
	}
}
