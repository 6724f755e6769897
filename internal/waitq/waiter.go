package waitq

import (
	"sync"
	"sync/atomic"

	"github.com/weft/weft/arch"
	"github.com/weft/weft/internal/shard"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/park"
)

// An Outcome is how a wait ended. A queue's user may define more.
type Outcome uint32

// The outcomes of every queue.
const (
	Pending Outcome = iota
	Woken
)

// A Waiter is a thread's place in a queue. It lives on the heap, since the thread's
// stack may move while it waits.
type Waiter[T any] struct {
	Value      T
	Thread     *thread.Thread
	next, prev *Waiter[T] // prev is nil outside a queue
	outcome    uint32
	epoch      uint32
}

// Outcome returns what w was last told. All that its waker did before is visible.
func (w *Waiter[T]) Outcome() Outcome { return Outcome(atomic.LoadUint32(&w.outcome)) }

// Tell sets w's outcome without waking it. Its thread may see that and reuse w at once.
func (w *Waiter[T]) Tell(outcome Outcome) { arch.StoreRelease(&w.outcome, uint32(outcome)) }

// Wake ends w's wait. The caller must hold no guard, and not touch w again.
func (w *Waiter[T]) Wake(outcome Outcome) {
	t := w.Thread
	w.Tell(outcome)
	t.Signal(thread.Wakeup) // a scheduler's refusal is reported as an event
}

// Reset makes w, whose wait is over, as new.
func (w *Waiter[T]) Reset() { w.Thread, w.prev, w.outcome = nil, nil, 0 }

// The limits of waits that need no timer or context. They are shared, to keep them
// out of every parked thread's frames.
var (
	Forever       = &park.Wait{}
	Interruptibly = &park.Wait{Interruptible: true}
)

// Await suspends w's thread, the caller, until w has an outcome or limit gives up.
// It leaves w where it is.
func (w *Waiter[T]) Await(limit *park.Wait, b *thread.Blocker) error {
	if limit.Deadline != 0 || limit.Context != nil {
		return w.awaitArmed(limit, b)
	}
	signals := thread.Wakeup
	if limit.Interruptible {
		signals |= thread.Interrupt
	}
	if limit.Entering {
		signals |= thread.Entering
	}
	t := w.Thread
	t.SetBlocker(b)
	for w.Outcome() == Pending {
		if signals&thread.Interrupt != 0 && t.TakeInterrupt() {
			t.SetBlocker(nil)
			return park.ErrInterrupted
		}
		t.Await(signals)
	}
	t.SetBlocker(nil)
	return nil
}

//go:noinline
func (w *Waiter[T]) awaitArmed(limit *park.Wait, b *thread.Blocker) error {
	wait := *limit
	wait.Blocker = b
	return wait.Until(w.Thread, func() bool { return w.Outcome() != Pending })
}

// Wait is Await and then, if need be, GiveUp, for a w that was pushed on q.
func (q *Queue[T]) Wait(guard *shard.Mutex, w *Waiter[T], limit *park.Wait, b *thread.Blocker) error {
	if err := w.Await(limit, b); err != nil {
		return q.GiveUp(guard, w, err)
	}
	return nil
}

// GiveUp takes out w, whose Await returned err, and returns that. If a waker was
// first it waits for the outcome instead, and returns nil.
func (q *Queue[T]) GiveUp(guard *shard.Mutex, w *Waiter[T], err error) error {
	guard.Lock()
	queued := q.Has(w)
	if queued {
		q.Remove(w)
	}
	guard.Unlock()
	if queued {
		return err
	}
	w.Await(Forever, nil)
	Overrule(w.Thread, err)
	return nil
}

// Overrule is for a wait of t's whose error is not going to be returned. If that
// took t's interrupt, it gives it back.
func Overrule(t *thread.Thread, err error) {
	if err == park.ErrInterrupted {
		t.Signal(thread.Interrupt)
	}
}

// A Pool recycles waiters. Its zero value is ready to use.
type Pool[T any] struct{ free sync.Pool }

// Get returns a waiter for t, with a zero Value.
func (p *Pool[T]) Get(t *thread.Thread) *Waiter[T] {
	w, _ := p.free.Get().(*Waiter[T])
	if w == nil {
		w = new(Waiter[T])
	}
	w.Thread = t
	return w
}

// Put takes back a waiter whose wait is over.
func (p *Pool[T]) Put(w *Waiter[T]) {
	*w = Waiter[T]{}
	p.free.Put(w)
}
