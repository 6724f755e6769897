package carrier

import (
	"sync/atomic"

	"github.com/weft/weft/arch"
	"github.com/weft/weft/internal/model"
)

const (
	initialRing = 256
	stealBatch  = 128
)

// A queue is an unbounded FIFO with one producer, its owner, and many consumers.
// A push costs no atomic operation; a pop, or the theft of a batch, costs one.
//
// Consumers read items and then claim them by advancing head. One whose items were
// overwritten meanwhile finds that head has moved, and tries again.
//
// While the queue is private, an item that is alone in it is kept out of the ring,
// and popped with no atomic operation. Only with the owner excluded can it be stolen.
type queue[T any] struct {
	head    atomic.Uint32                       // written by any consumer
	tail    uint32                              // written by the owner
	cleared uint32                              // the owner's: slots before it hold no stale item
	ring    atomic.Pointer[[]atomic.Pointer[T]] // written by the owner; its length is a power of 2
	slots   []atomic.Pointer[T]                 // the owner's copy of *ring

	lone    atomic.Pointer[T] // if set, the ring is empty
	private bool              // the owner's
}

func (q *queue[T]) init(capacity int) {
	q.setRing(make([]atomic.Pointer[T], capacity))
}

func (q *queue[T]) setRing(ring []atomic.Pointer[T]) {
	q.slots = ring
	q.ring.Store(&ring)
}

func slot[T any](ring []atomic.Pointer[T], i uint32) *atomic.Pointer[T] {
	return &ring[i&uint32(len(ring)-1)]
}

// size is exact only for the owner of a queue that nobody is stealing from.
func (q *queue[T]) size() uint32 {
	if q.lone.Load() != nil {
		return 1
	}
	head := q.head.Load()
	return atomic.LoadUint32(&q.tail) - head
}

// push is for the owner.
func (q *queue[T]) push(item *T) {
	if q.private && q.cleared == q.tail && q.lone.Load() == nil {
		arch.StoreReleasePointer(&q.lone, item)
		return
	}
	if q.lone.Load() != nil || q.tail-q.cleared == uint32(len(q.slots)) {
		q.publish()
		q.makeRoom(1)
	}
	q.append(item)
}

// publish is for the owner. It moves a lone item to the ring.
func (q *queue[T]) publish() {
	if item := q.takeLone(); item != nil {
		q.append(item)
	}
}

// takeLone is for the owner, or whoever has excluded it.
func (q *queue[T]) takeLone() *T {
	item := q.lone.Load()
	if item != nil {
		arch.StoreReleasePointer(&q.lone, nil)
	}
	return item
}

// append needs a free slot.
func (q *queue[T]) append(item *T) {
	arch.StoreReleasePointer(&q.slots[q.tail&uint32(len(q.slots)-1)], item)
	model.Step()
	arch.StoreRelease(&q.tail, q.tail+1)
}

// makeRoom grows the ring, unless it has room for n more once stolen slots are cleared.
func (q *queue[T]) makeRoom(n uint32) {
	q.forget(q.head.Load())
	model.Step()
	capacity := len(q.slots)
	for int(q.tail+n-q.cleared) > capacity {
		capacity *= 2
	}
	if capacity == len(q.slots) {
		return
	}
	ring := make([]atomic.Pointer[T], capacity)
	for i := q.cleared; i != q.tail; i++ {
		arch.StoreReleasePointer(slot(ring, i), slot(q.slots, i).Load())
	}
	q.setRing(ring)
	model.Step()
}

// forget clears the slots before head, so that they keep nothing alive.
func (q *queue[T]) forget(head uint32) {
	for ; q.cleared != head; q.cleared++ {
		arch.StoreReleasePointer(slot(q.slots, q.cleared), nil)
	}
}

// pop is for the owner. It returns nil if q is empty.
func (q *queue[T]) pop() *T {
	if item := q.takeLone(); item != nil {
		return item
	}
	for {
		head := q.head.Load()
		if head == q.tail {
			return nil
		}
		model.Step()
		if q.head.CompareAndSwap(head, head+1) {
			model.Step()
			item := slot(q.slots, head).Load()
			q.forget(head + 1)
			return item
		}
	}
}

// tidy is for the owner. It lets go of stolen items, and of a grown ring that is empty.
func (q *queue[T]) tidy() {
	if head := q.head.Load(); head == q.tail && len(q.slots) > initialRing {
		q.cleared = head
		q.init(initialRing)
	} else {
		q.forget(head)
	}
}

// steal is for q's owner. It moves the oldest 1/share of victim's items, up to a
// batch, to the back of q, and returns how many.
func (q *queue[T]) steal(victim *queue[T], share uint32) uint32 {
	for {
		head := victim.head.Load()
		model.Step()
		n := min((atomic.LoadUint32(&victim.tail)-head+share-1)/share, stealBatch)
		if n == 0 {
			return 0
		}
		model.Step()
		q.publish()
		q.makeRoom(n)
		from, to := *victim.ring.Load(), q.slots
		for i := range n {
			model.Step()
			arch.StoreReleasePointer(slot(to, q.tail+i), slot(from, head+i).Load())
		}
		model.Step()
		if victim.head.CompareAndSwap(head, head+n) {
			arch.StoreRelease(&q.tail, q.tail+n)
			return n
		}
		for i := range n {
			arch.StoreReleasePointer(slot(to, q.tail+i), nil)
		}
	}
}
