package main

import (
	"sync"

	"github.com/weft/weft"
	"github.com/weft/weft/bench/measure"
	"github.com/weft/weft/wsync"
)

// A crew starts threads or goroutines, and waits for them with its own WaitGroup.
type crew struct {
	start    func(func())
	newGroup func() group
}

type group interface {
	Add(int)
	Done()
	Wait()
}

var (
	weftCrew = crew{func(fn func()) { weft.Go(fn) }, func() group { return new(wsync.WaitGroup) }}
	goCrew   = crew{func(fn func()) { go fn() }, func() group { return new(sync.WaitGroup) }}
)

// together runs body n times at once. None begins until all have started.
func (c crew) together(n int, body func(i int)) {
	ready, done := c.newGroup(), c.newGroup()
	ready.Add(n)
	done.Add(n)
	for i := range n {
		c.start(func() {
			ready.Done()
			ready.Wait()
			body(i)
			done.Done()
		})
	}
	done.Wait()
}

// received returns v, and ends the side if there is an error.
func received[T any](v T, err error) T {
	measure.Check(err)
	return v
}
