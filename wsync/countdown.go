package wsync

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/internal/waitq"
	"github.com/weft/weft/park"
)

// A countdown is a count, and the threads that wait for it to be zero.
type countdown struct {
	state atomic.Int64 // twice the count, plus awaited
	gate  gate
}

const awaited = 1 // changes under the guard

// reachedZero follows a change that left the state at awaited.
func (c *countdown) reachedZero() {
	c.gate.guard.Lock()
	if c.state.CompareAndSwap(awaited, 0) {
		c.gate.open()
	} else {
		c.gate.guard.Unlock() // it is in use again, and the waiters may be of that round
	}
}

// awaitZero waits for c, which is part of p.
func awaitZero[T any](p *T, c *countdown, limit *park.Wait) error {
	me, err := begin(limit)
	if err != nil || c.state.Load() == 0 {
		return err
	}
	w := gateWaiters.Get(me)
	c.gate.guard.Lock()
	for {
		s := c.state.Load()
		if s == 0 {
			c.gate.guard.Unlock()
			gateWaiters.Put(w)
			return nil
		}
		if s == awaited && c.state.CompareAndSwap(s, 0) {
			// Going on without the others would let the caller start another round under them.
			c.gate.open()
			gateWaiters.Put(w)
			return nil
		}
		if s > awaited && c.state.CompareAndSwap(s, s|awaited) {
			join(p, &c.gate, w)
			return c.gate.wait(w, limit)
		}
	}
}

// A WaitGroup is a drop-in for sync.WaitGroup, whose Go starts a virtual thread.
type WaitGroup struct{ count countdown }

// Add adds delta to the count, and panics if that would make it negative.
func (wg *WaitGroup) Add(delta int) {
	if s := wg.count.state.Add(2 * int64(delta)); s < 0 || s == awaited {
		wg.addSlowly(s, delta)
	}
}

func (wg *WaitGroup) addSlowly(state int64, delta int) {
	if state < 0 {
		wg.count.state.Add(-2 * int64(delta))
	}
	wg.count.reachedZero()
	if state < 0 {
		panic("wsync: negative WaitGroup counter")
	}
}

// Done takes one from the count.
func (wg *WaitGroup) Done() { wg.Add(-1) }

// Go starts a virtual thread that runs fn, and counts it until fn ends. It panics if
// the caller's custom scheduler refuses the thread.
func (wg *WaitGroup) Go(fn func()) {
	if fn == nil {
		panic("wsync: WaitGroup.Go needs a function")
	}
	wg.Add(1)
	t := (*thread.Thread)(weft.Go(func() { wg.run(fn) }))
	if t.Home().Inherited && t.Ended() && t.Err() != nil && !errors.As(t.Err(), new(*weft.PanicError)) {
		wg.Done()
		panic("wsync: WaitGroup.Go: the scheduler refused the thread: " + t.Err().Error())
	}
}

func (wg *WaitGroup) run(fn func()) {
	returned := false
	defer func() {
		if returned {
			wg.Done()
		} else {
			wg.doneAfter(weft.Current())
		}
	}()
	fn()
	returned = true
}

// doneAfter counts t until it has ended. If its panic is going to crash the process,
// Wait must not return and let main exit first.
func (wg *WaitGroup) doneAfter(t *weft.Thread) {
	joiner := weft.Virtual().Unstarted(func() {
		t.JoinContext(context.Background())
		wg.Done()
	})
	if joiner.Start() != nil {
		wg.Done()
	}
}

// Wait waits until the count is zero.
func (wg *WaitGroup) Wait() { awaitZero(wg, &wg.count, waitq.Forever) }

// WaitContext is Wait that gives up when ctx ends.
func (wg *WaitGroup) WaitContext(ctx context.Context) error {
	return awaitZero(wg, &wg.count, during(ctx))
}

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
