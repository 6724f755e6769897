// Package waitq is the queue in which threads wait for a lock, a message or any
// other event.
//
// A [Queue] is guarded by its user's shard.Mutex. A waiter pushes itself under the
// guard, unlocks, and calls [Waiter.Await], and if that fails [Queue.GiveUp]. A waker
// takes waiters out under the guard, unlocks, and wakes them. A waiter that is out of
// the queue is the waker's: it no longer gives up, so nothing that it is handed can
// be lost.
package waitq

// A Queue is a FIFO list of waiters, each with a T. Its zero value is empty.
type Queue[T any] struct {
	front *Waiter[T] // its prev is the last
	epoch uint32     // advanced by TakeAll, which so disowns every waiter at once
}

// Front returns the first waiter, or nil.
func (q *Queue[T]) Front() *Waiter[T] { return q.front }

// Next returns the waiter behind w, or nil.
func (w *Waiter[T]) Next() *Waiter[T] { return w.next }

// Has reports whether w, which is in no other queue, is in q.
func (q *Queue[T]) Has(w *Waiter[T]) bool { return w.prev != nil && w.epoch == q.epoch }

// Push adds w at the back.
func (q *Queue[T]) Push(w *Waiter[T]) {
	w.epoch = q.epoch
	if front := q.front; front == nil {
		q.front, w.prev = w, w
	} else {
		w.prev = front.prev
		w.prev.next, front.prev = w, w
	}
}

// PushFront adds w at the front.
func (q *Queue[T]) PushFront(w *Waiter[T]) {
	w.epoch, w.prev = q.epoch, w
	if front := q.front; front != nil {
		w.next, w.prev, front.prev = front, front.prev, w
	}
	q.front = w
}

// Remove takes out w, which must be in q.
func (q *Queue[T]) Remove(w *Waiter[T]) {
	if w.next != nil {
		w.next.prev = w.prev
	} else {
		q.front.prev = w.prev
	}
	if w == q.front {
		q.front = w.next
	} else {
		w.prev.next = w.next
	}
	w.next, w.prev = nil, nil
}

// Pop takes out the first waiter, if there is one.
func (q *Queue[T]) Pop() *Waiter[T] {
	w := q.front
	if w != nil {
		if q.front = w.next; w.next != nil {
			w.next.prev, w.next = w.prev, nil
		}
		w.prev = nil
	}
	return w
}

// A Batch is waiters that are out of their queue, and yet to be woken.
type Batch[T any] struct{ first, last *Waiter[T] }

// TakeAll empties q, in constant time.
func (q *Queue[T]) TakeAll() Batch[T] {
	first := q.front
	if first == nil {
		return Batch[T]{}
	}
	q.front = nil
	q.epoch++
	return Batch[T]{first, first.prev}
}

// Add appends w, which the caller has taken out of a queue.
func (b *Batch[T]) Add(w *Waiter[T]) {
	if b.first == nil {
		b.first = w
	} else {
		b.last.next = w
	}
	b.last = w
}

// Wake wakes the waiters in order. The caller must hold no guard.
func (b Batch[T]) Wake(outcome Outcome) {
	for w := b.first; w != nil; {
		next := w.next
		w.next = nil
		w.Wake(outcome)
		w = next
	}
}
