package wsync

import (
	"sync/atomic"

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
