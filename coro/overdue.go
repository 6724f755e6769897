package coro

import (
	"context"
	"runtime"
)

// An overdueRun is a Run on a goroutine of its own.
type overdueRun struct {
	over     chan struct{}
	returned bool
	panicked any
}

// RunContext is Run for a caller that must learn when the body does not yield in
// time, such as a workflow engine. If ctx ends first it returns ctx.Err(), and the
// body runs on; the next RunContext then waits for that same run.
//
// The body runs for another goroutine than the caller, so it is not inside the
// caller's continuations or thread. Calls must not overlap.
func (c *Continuation) RunContext(ctx context.Context) error {
	r := c.overdue
	if r == nil {
		if err := ctx.Err(); err != nil {
			return err
		}
		r = &overdueRun{over: make(chan struct{})}
		c.overdue = r
		go r.run(c)
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-r.over:
	}
	c.overdue = nil
	if r.panicked != nil {
		panic(r.panicked)
	}
	if !r.returned {
		runtime.Goexit()
	}
	return nil
}

func (r *overdueRun) run(c *Continuation) {
	defer close(r.over)
	defer func() { r.panicked = recover() }()
	c.Run()
	r.returned = true
}
