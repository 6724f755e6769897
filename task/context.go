package task

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

// A lazyContext is context.WithCancelCause(parent), made only if somebody waits for
// it or it is cancelled. Most tasks finish without either.
type lazyContext struct {
	parent context.Context
	made   atomic.Pointer[cancelable]
}

type cancelable struct {
	context.Context
	cancel context.CancelCauseFunc
}

func newCancelable(parent context.Context) *cancelable {
	ctx, cancel := context.WithCancelCause(parent)
	return &cancelable{ctx, cancel}
}

// released stands in for the contexts that ended without being made.
var released = func() *cancelable {
	c := newCancelable(context.Background())
	c.cancel(nil)
	return c
}()

func (c *lazyContext) force() *cancelable {
	if c.made.Load() == nil {
		if made := newCancelable(c.parent); !c.made.CompareAndSwap(nil, made) {
			made.cancel(nil)
		}
	}
	return c.made.Load()
}

func (c *lazyContext) cancel(cause error) { c.force().cancel(cause) }

// release ends c without allocating.
func (c *lazyContext) release() {
	if !c.made.CompareAndSwap(nil, released) {
		c.made.Load().cancel(nil)
	}
}

func (c *lazyContext) Deadline() (time.Time, bool) { return c.parent.Deadline() }

func (c *lazyContext) Done() <-chan struct{} { return c.force().Done() }

func (c *lazyContext) Err() error {
	if c.made.Load() == nil && c.parent.Err() == nil {
		return nil
	}
	return c.force().Err()
}

// Value is also how package context finds the made context: for its cause, and to
// cancel descendants without a goroutine. It calls Err or Done first.
func (c *lazyContext) Value(key any) any {
	if made := c.made.Load(); made != nil && made != released {
		return made.Value(key)
	}
	return c.parent.Value(key)
}

// endOf returns an error that matches both the error and the cause of the ended ctx.
func endOf(ctx context.Context) error {
	err, cause := ctx.Err(), context.Cause(ctx)
	if errors.Is(cause, err) {
		return cause
	}
	return fmt.Errorf("%w: %w", err, cause)
}
