package wsync

import (
	"context"
	"errors"
	"iter"
	"sync"
	"time"

	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/internal/waitq"
)

var (
	// ErrClosed is the error of a send on a closed channel, and of a receive from one
	// that is also empty.
	ErrClosed = errors.New("wsync: channel is closed")
	// ErrWouldBlock is the error of a Try form that would have had to wait.
	ErrWouldBlock = errors.New("wsync: operation would block")
)

// A Chan is a channel. It follows the rules of Go's, with [ErrClosed] in place of a
// panic or a false. The zero Chan is unbuffered, and a nil one is never ready.
//
// An operation costs one atomic operation, besides the wait or wake that it causes.
type Chan[T any] struct {
	channel
	buffer []T
	first  parcel[T]  // spares the commonest waiter, the only one, a visit to pool
	pool   *sync.Pool // of *parcel[T]
}

// NewChan returns a channel that buffers capacity values.
func NewChan[T any](capacity int) *Chan[T] {
	if capacity < 0 {
		panic("wsync: negative Chan capacity")
	}
	c := new(Chan[T])
	if capacity > 0 {
		c.buffer = make([]T, capacity)
	}
	return c
}

// Send waits until v is received or buffered, c is closed, or the caller is interrupted.
func (c *Chan[T]) Send(v T) error { return c.send(v, waitq.Interruptibly) }

// SendTimeout is Send for at most d.
func (c *Chan[T]) SendTimeout(v T, d time.Duration) error { return c.send(v, within(d)) }

// SendContext is Send that ignores interrupts, and gives up when ctx ends.
func (c *Chan[T]) SendContext(ctx context.Context, v T) error { return c.send(v, during(ctx)) }

// TrySend is Send that returns [ErrWouldBlock] rather than wait.
func (c *Chan[T]) TrySend(v T) error { return c.send(v, nil) }

// Recv waits until there is a value, c is closed, or the caller is interrupted.
func (c *Chan[T]) Recv() (T, error) { return c.recv(waitq.Interruptibly) }

// RecvTimeout is Recv for at most d.
func (c *Chan[T]) RecvTimeout(d time.Duration) (T, error) { return c.recv(within(d)) }

// RecvContext is Recv that ignores interrupts, and gives up when ctx ends.
func (c *Chan[T]) RecvContext(ctx context.Context) (T, error) { return c.recv(during(ctx)) }

// TryRecv is Recv that returns [ErrWouldBlock] rather than wait.
func (c *Chan[T]) TryRecv() (T, error) { return c.recv(nil) }

// All yields the values that it receives, until c is closed and empty. An interrupt
// also ends it, and leaves the flag set.
func (c *Chan[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		for {
			v, err := c.Recv()
			if err != nil {
				waitq.Overrule(thread.Current(), err)
				return
			}
			if !yield(v) {
				return
			}
		}
	}
}

// Close fails every send, and every receive once the buffer is empty. Closing a
// closed channel does nothing.
func (c *Chan[T]) Close() {
	if c == nil {
		panic("wsync: Close of a nil Chan")
	}
	c.close()
}

// Len samples how many values are buffered.
func (c *Chan[T]) Len() int {
	if c == nil {
		return 0
	}
	c.guard.Lock()
	defer c.guard.Unlock()
	return c.count
}

// Cap returns how many values c can buffer.
func (c *Chan[T]) Cap() int {
	if c == nil {
		return 0
	}
	return len(c.buffer)
}
