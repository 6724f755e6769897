package wsync

import (
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/internal/waitq"
)

// A Cond is a drop-in for sync.Cond. For a wait that can give up, use a [Monitor]
// or a [Condition].
type Cond struct {
	// L is held while the condition is read or changed.
	L    Locker
	gate gate
}

// NewCond returns a Cond whose lock is l.
func NewCond(l Locker) *Cond { return &Cond{L: l} }

// Wait unlocks c.L, waits for Signal or Broadcast, and locks c.L again.
func (c *Cond) Wait() {
	w := gateWaiters.Get(thread.Current())
	c.gate.guard.Lock()
	join(c, &c.gate, w)
	c.unlock(w)
	c.gate.wait(w, waitq.Forever)
	c.L.Lock()
}

// unlock unlocks c.L. If that panics, w must not stay to swallow a signal.
func (c *Cond) unlock(w *waitq.Waiter[int]) {
	unlocked := false
	defer func() {
		if !unlocked {
			c.gate.queue.GiveUp(&c.gate.guard, w, nil)
		}
	}()
	c.L.Unlock()
	unlocked = true
}

// Signal wakes the longest waiter, if there is one. The caller need not hold c.L.
func (c *Cond) Signal() {
	c.gate.guard.Lock()
	w := c.gate.queue.Pop()
	c.gate.guard.Unlock()
	if w != nil {
		w.Wake(waitq.Woken)
	}
}

// Broadcast wakes every waiter. The caller need not hold c.L.
func (c *Cond) Broadcast() {
	c.gate.guard.Lock()
	c.gate.open()
}
