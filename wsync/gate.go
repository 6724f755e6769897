package wsync

import (
	"github.com/weft/weft/internal/shard"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/internal/waitq"
	"github.com/weft/weft/park"
)

// A gate is a guarded queue, for the synchronisers that nobody owns. Each waiter
// has a number, which only a Semaphore uses.
type gate struct {
	guard   shard.Mutex
	queue   waitq.Queue[int]
	blocker thread.Blocker
}

var gateWaiters waitq.Pool[int]

// join queues w at the gate of p, and unlocks its guard.
func join[T any](p *T, g *gate, w *waitq.Waiter[int]) {
	blockerOf(p, &g.blocker)
	g.queue.Push(w)
	g.guard.Unlock()
}

// wait follows join, and recycles w.
func (g *gate) wait(w *waitq.Waiter[int], limit *park.Wait) error {
	err := w.Await(limit, &g.blocker)
	if err != nil {
		err = g.queue.GiveUp(&g.guard, w, err)
	}
	gateWaiters.Put(w)
	return err
}

// open unlocks the guard, and wakes every waiter.
func (g *gate) open() {
	all := g.queue.TakeAll()
	g.guard.Unlock()
	all.Wake(waitq.Woken)
}
