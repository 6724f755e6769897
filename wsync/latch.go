package wsync

import (
	"context"
	"time"

	"github.com/weft/weft/internal/waitq"
)

// A Latch is Java's CountDownLatch: it opens when its count reaches zero, and stays
// open. The zero Latch is open.
type Latch struct{ count countdown }

// NewLatch returns a latch that opens after count calls of CountDown.
func NewLatch(count int) *Latch {
	if count < 0 || int64(count) >= 1<<62 {
		panic("wsync: a Latch's count is negative or too large")
	}
	l := new(Latch)
	l.count.state.Store(2 * int64(count))
	return l
}

// CountDown takes one from the count, unless it is zero.
func (l *Latch) CountDown() {
	for s := l.count.state.Load(); s > awaited; s = l.count.state.Load() {
		if l.count.state.CompareAndSwap(s, s-2) {
			if s-2 == awaited {
				l.count.reachedZero()
			}
			return
		}
	}
}

// Count samples the count.
func (l *Latch) Count() int { return int(l.count.state.Load() / 2) }

// Wait waits until l is open, or the caller is interrupted.
func (l *Latch) Wait() error { return awaitZero(l, &l.count, waitq.Interruptibly) }

// WaitTimeout is Wait for at most d.
func (l *Latch) WaitTimeout(d time.Duration) error { return awaitZero(l, &l.count, within(d)) }

// WaitContext is Wait that ignores interrupts, and gives up when ctx ends.
func (l *Latch) WaitContext(ctx context.Context) error { return awaitZero(l, &l.count, during(ctx)) }
