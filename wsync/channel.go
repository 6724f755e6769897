package wsync

import (
	"reflect"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/weft/weft/arch"
	"github.com/weft/weft/internal/goruntime"
	"github.com/weft/weft/internal/shard"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/internal/waitq"
	"github.com/weft/weft/park"
)

// A channel is the part of a Chan that does not depend on its type. Receivers wait
// only while the buffer is empty, and senders only while it is full.
type channel struct {
	guard              shard.Mutex
	firstTaken         uint32 // set under the guard, and cleared by the waiter in Chan.first
	receivers, senders waitq.Queue[party]
	head, count        int
	blocker            thread.Blocker
	uses               uint32 // for standBack
	closed             bool
}

// A party is a waiting sender or receiver.
type party struct {
	value  unsafe.Pointer // to a T on the heap; nil to discard it
	choice *selection     // nil outside a Select
}

type partyWaiter = waitq.Waiter[party]

// A parcel is a waiter, and its value.
type parcel[T any] struct {
	value T
	partyWaiter
}

// The outcomes of a wait on a channel.
const (
	delivered = waitq.Woken + iota
	refused   // the channel was closed
	retry     // a Select is to look at its cases again
)

// enter locks the guard, for a send or a receive.
func (c *channel) enter() {
	if !c.guard.TryLock() {
		c.contend()
	}
}

func (c *channel) contend() {
	standBack(&c.uses)
	c.guard.Lock()
}

// meet takes out the first waiter that no other channel has got to. The caller must
// wake it.
func meet(q *waitq.Queue[party]) *partyWaiter {
	for {
		if w := q.Pop(); w == nil || w.Value.choice == nil || w.Value.choice.decide() {
			return w
		}
	}
}

// send sends v. With a nil limit it does not wait. Its frame is frozen with the
// thread, so it does little but park.
func (c *Chan[T]) send(v T, limit *park.Wait) error {
	if c == nil {
		c = new(Chan[T]) // which nobody else can reach
	}
	p, err := c.offer(&v, limit)
	if p == nil {
		return err
	}
	if limit == waitq.Interruptibly {
		p.Thread.Await(thread.Wakeup | thread.Interrupt)
	}
	_, err = c.finish(p, &c.senders, limit)
	return err
}

// recv is send's counterpart.
func (c *Chan[T]) recv(limit *park.Wait) (v T, err error) {
	if c == nil {
		c = new(Chan[T])
	}
	var received T
	p, err := c.request(&received, limit)
	if p == nil {
		return received, err
	}
	if limit == waitq.Interruptibly {
		p.Thread.Await(thread.Wakeup | thread.Interrupt)
	}
	return c.finish(p, &c.receivers, limit)
}

// offer is the part of send that does not wait. It returns a parcel if it has queued one.
func (c *Chan[T]) offer(v *T, limit *park.Wait) (*parcel[T], error) {
	var me *thread.Thread
	if limit != nil {
		if me = thread.Of(goruntime.CachedLocal()); !undisturbed(me, limit) {
			if _, err := begin(limit); err != nil {
				return nil, err
			}
		}
	}
	for {
		c.enter()
		increment(&c.uses)
		if c.closed {
			c.guard.Unlock()
			return nil, ErrClosed
		}
		if w := meet(&c.receivers); w != nil {
			c.guard.Unlock()
			if w.Value.choice != nil && !secure(w) {
				continue
			}
			if to := (*T)(w.Value.value); to != nil {
				*to = *v
			}
			w.Wake(delivered)
			return nil, nil
		}
		if c.count < len(c.buffer) {
			c.put(v)
			c.guard.Unlock()
			return nil, nil
		}
		if me == nil {
			c.guard.Unlock()
			return nil, ErrWouldBlock
		}
		p := c.newParcel(me)
		p.value = *v
		c.senders.Push(&p.partyWaiter)
		c.guard.Unlock()
		return p, nil
	}
}

// request is the part of recv that does not wait, likewise.
func (c *Chan[T]) request(v *T, limit *park.Wait) (*parcel[T], error) {
	var me *thread.Thread
	if limit != nil {
		if me = thread.Of(goruntime.CachedLocal()); !undisturbed(me, limit) {
			if _, err := begin(limit); err != nil {
				return nil, err
			}
		}
	}
	for {
		c.enter()
		increment(&c.uses)
		if c.count > 0 {
			c.take(v)
			if c.senders.Front() != nil {
				c.refill()
			} else {
				c.guard.Unlock()
			}
			return nil, nil
		}
		if w := meet(&c.senders); w != nil {
			c.guard.Unlock()
			if w.Value.choice != nil && !secure(w) {
				continue
			}
			*v = *(*T)(w.Value.value)
			w.Wake(delivered)
			return nil, nil
		}
		if c.closed {
			c.guard.Unlock()
			return nil, ErrClosed
		}
		if me == nil {
			c.guard.Unlock()
			return nil, ErrWouldBlock
		}
		p := c.newParcel(me)
		c.receivers.Push(&p.partyWaiter)
		c.guard.Unlock()
		return p, nil
	}
}

func (c *Chan[T]) put(v *T) {
	tail := c.head + c.count
	if tail >= len(c.buffer) {
		tail -= len(c.buffer)
	}
	c.buffer[tail] = *v
	c.count++
}

func (c *Chan[T]) take(v *T) {
	var zero T
	*v, c.buffer[c.head] = c.buffer[c.head], zero
	if c.head++; c.head == len(c.buffer) {
		c.head = 0
	}
	c.count--
}

// refill gives the room that has just been made to the first sender, and unlocks the guard.
func (c *Chan[T]) refill() {
	var unsure waitq.Batch[party] // they cannot be secured under the guard
	w := meet(&c.senders)
	for ; w != nil && w.Value.choice != nil && w.Value.choice.native != nil; w = meet(&c.senders) {
		unsure.Add(w)
	}
	if w != nil {
		c.put((*T)(w.Value.value))
	}
	c.guard.Unlock()
	unsure.Wake(retry)
	if w != nil {
		w.Wake(delivered)
	}
}

var parcelPools sync.Map // a parcel's reflect.Type -> *sync.Pool

// newParcel is called under the guard.
func (c *Chan[T]) newParcel(me *thread.Thread) *parcel[T] {
	p := &c.first
	if atomic.LoadUint32(&c.firstTaken) == 0 {
		arch.StoreRelease(&c.firstTaken, 1)
		blockerOf(c, &c.blocker)
	} else {
		p = c.pooledParcel()
	}
	me.SetBlocker(&c.blocker)
	p.Thread, p.Value.value = me, unsafe.Pointer(&p.value)
	return p
}

func (c *Chan[T]) pooledParcel() *parcel[T] {
	if c.pool == nil {
		pool, ok := parcelPools.Load(reflect.TypeFor[T]())
		if !ok {
			pool, _ = parcelPools.LoadOrStore(reflect.TypeFor[T](), new(sync.Pool))
		}
		c.pool = pool.(*sync.Pool)
	}
	if p, ok := c.pool.Get().(*parcel[T]); ok {
		return p
	}
	return new(parcel[T])
}

// finish waits for p in q, if that is still needed, and recycles it. It returns its value.
func (c *Chan[T]) finish(p *parcel[T], q *waitq.Queue[party], limit *park.Wait) (v T, err error) {
	if p.Outcome() == waitq.Pending {
		err = q.Wait(&c.guard, &p.partyWaiter, limit, &c.blocker)
	}
	if p.Outcome() == refused {
		err = ErrClosed
	}
	p.Thread.SetBlocker(nil)
	var zero T
	v, p.value = p.value, zero
	p.Reset()
	if p == &c.first {
		arch.StoreRelease(&c.firstTaken, 0)
	} else {
		c.pool.Put(p)
	}
	return v, err
}

func (c *channel) close() {
	var waiters waitq.Batch[party]
	c.guard.Lock()
	c.closed = true
	for _, q := range [...]*waitq.Queue[party]{&c.receivers, &c.senders} {
		for w := meet(q); w != nil; w = meet(q) {
			waiters.Add(w)
		}
	}
	c.guard.Unlock()
	waiters.Wake(refused)
}
