package coro

import (
	"runtime"
	"unsafe"

	"github.com/weft/weft/arch"
)

// A Coroutine is a continuation with a scope of its own, that takes an In each time
// it is resumed and gives an Out each time it stops.
type Coroutine[In, Out any] struct {
	c       Continuation // first, so that the two convert
	yielder Yielder[In, Out]
}

// A Yielder is a coroutine's body's end of it.
type Yielder[In, Out any] struct {
	scope Scope // first, so that the two convert
	in    In
	out   Out
	more  bool
}

// NewCoroutine returns a coroutine that will run body. The first Resume passes
// first, and the last returns body's result.
func NewCoroutine[In, Out any](body func(y *Yielder[In, Out], first In) Out) *Coroutine[In, Out] {
	if body == nil {
		panic("coro: NewCoroutine needs a body")
	}
	c := new(Coroutine[In, Out])
	y := &c.yielder
	y.more = true
	y.scope.init("coroutine")
	c.c.c.Init(&y.scope.kind, func() {
		y.out = body(y, y.in)
		y.more = false
	})
	return c
}

// Resume runs c, with in as the result of its pending Yield, until it yields or
// returns out. more is false if it returned. It panics as Continuation.Run does.
func (c *Coroutine[In, Out]) Resume(in In) (out Out, more bool) {
	c.yielder.in = in
	arch.Resume((*arch.Handle)(unsafe.Pointer(c)))
	return c.yielder.out, c.yielder.more
}

// Yield suspends the coroutine, whose Resume returns out. It returns the argument
// of the next Resume.
func (y *Yielder[In, Out]) Yield(out Out) In {
	y.out = out
	arch.Suspend(unsafe.Pointer(y))
	return y.in
}

// Done is as for a Continuation.
func (c *Coroutine[In, Out]) Done() bool { return c.c.Done() }

// Close is as for a Continuation.
func (c *Coroutine[In, Out]) Close() { c.c.Close() }

// Freeze is as for a Continuation.
func (c *Coroutine[In, Out]) Freeze() bool { return c.c.Freeze() }

// Trace is as for a Continuation.
func (c *Coroutine[In, Out]) Trace() []runtime.Frame { return c.c.Trace() }
