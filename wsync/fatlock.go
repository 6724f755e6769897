package wsync

import (
	"fmt"
	"sync/atomic"

	"github.com/weft/weft/carrier"
	"github.com/weft/weft/internal/shard"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/internal/waitq"
	"github.com/weft/weft/park"
	"github.com/weft/weft/stack"
)

// A fatLock is the part of a lock that only waiters need. Whenever its guard is free,
// the first waiter has been woken or the state has wakeFront.
type fatLock struct {
	guard    shard.Mutex
	sleepers int32 // in the lock's wait sets
	writers  int32 // in queue
	waiters  int32 // likewise
	custom   int32 // likewise, of custom schedulers
	queue    waitq.Queue[claim]
	class    *class
	blocker  thread.Blocker
	waitSet  *waitSet // a monitor's; its owner makes it
}

// A claim is what a waiter wants of a lock.
type claim struct {
	mode          mode
	losses        uint8 // times that the lock was released, and taken by another
	urgent        bool  // see holdsWorker
	interruptible bool  // while it is in a waitSet
}

type claimant = waitq.Waiter[claim]

// mostLosses is how often the first waiter is passed over before the lock is kept for it.
const mostLosses = 8

var claimants waitq.Pool[claim]

func newClaim(me *thread.Thread, m mode) *claimant {
	w := claimants.Get(me)
	w.Value = claim{mode: m, urgent: hasCustomScheduler(me) && holdsWorker()}
	return w
}

func hasCustomScheduler(t *thread.Thread) bool {
	_, pooled := t.Home().Driver.(*carrier.Pool)
	return t.Home().Inherited && !pooled
}

// holdsWorker reports whether the caller would wait pinned to a custom scheduler's
// worker. Those ahead of it may need that worker to take their turn, so it goes
// first, even at a fair lock. A carrier is handed over instead.
func holdsWorker() bool {
	here := stack.Here()
	return here.PinnedInside(here.Root()) != stack.NotPinned
}

// A lockID is a lock as diagnostics see it.
type lockID struct {
	lock  holdable
	class *class
}

// A holdable is a lock or a reentrant.
type holdable interface {
	holder() *thread.Thread
	// revoke ends any reservation: now, or when its thread next has no hold. The
	// caller, me, has none.
	revoke(me *thread.Thread)
}

func (id lockID) Holder() *thread.Thread { return id.lock.holder() }
func (id lockID) String() string         { return fmt.Sprintf("wsync.%s@%p", id.class.name, id.lock) }
func (lockID) IsLock()                   {}

func (f *fatLock) push(w *claimant) {
	// A goroutine may be the one that runs those ahead of it, as a Loop's does.
	if w.Value.urgent || f.custom > 0 && !w.Thread.Home().Virtual {
		f.queue.PushFront(w)
	} else {
		f.queue.Push(w)
	}
	f.count(w, 1)
}

func (f *fatLock) remove(w *claimant) {
	f.queue.Remove(w)
	f.count(w, -1)
}

func (f *fatLock) count(w *claimant, n int32) {
	if hasCustomScheduler(w.Thread) {
		f.custom += n
	}
	if f.waiters += n; w.Value.mode == writing {
		f.writers += n
	}
}

// await takes l for w, which may be in the queue already, and recycles w.
func (l *lock) await(self holdable, c *class, w *claimant, limit *park.Wait) (err error) {
	for {
		f := l.inflate(self, c)
		if !l.takeTurn(f, w, err != nil) {
			break
		}
		self.revoke(w.Thread) // in case l was reserved just before w queued
		err = w.Await(limit, &f.blocker)
	}
	if err == nil && w.Value.mode == writing {
		l.disturb()
	}
	claimants.Put(w)
	return err
}

// takeTurn has w take the lock, or else quit or queue, and unlocks the guard. It
// reports whether w is to wait.
func (l *lock) takeTurn(f *fatLock, w *claimant, quit bool) (wait bool) {
	if !f.queue.Has(w) {
		f.push(w)
	}
	if wait = !quit && !l.try(w.Value.mode, w == f.queue.Front()); !wait {
		f.remove(w)
	} else {
		if w.Outcome() == waitq.Woken {
			w.Value.lose()
		}
		w.Tell(waitq.Pending)
	}
	l.settle(f)
	return wait
}

func (c *claim) lose() { c.losses = min(c.losses+1, mostLosses) }

// released follows a release that found wakeFront.
func (l *lock) released() {
	f := l.guardFat()
	if f == nil {
		return
	}
	if front := f.queue.Front(); front != nil && atomic.LoadUint32(&l.state)&exclusive != 0 {
		front.Value.lose()
	}
	l.settle(f)
}

// settle brings l's flags into line with its queue, unlocks the guard, and wakes the
// first waiter if that could take the lock.
func (l *lock) settle(f *fatLock) {
	for {
		t := l.updateFlags(f)
		f.guard.Unlock()
		if t == nil || t.Signal(thread.Wakeup) == nil {
			return
		}
		// Its scheduler refused it. It queues again if it ever runs.
		if f = l.guardFat(); f == nil {
			return
		}
		for w := f.queue.Front(); w != nil; w = w.Next() {
			if w.Thread == t && w.Outcome() == waitq.Woken {
				f.remove(w)
				break
			}
		}
	}
}

// updateFlags returns the thread to wake, if any.
func (l *lock) updateFlags(f *fatLock) *thread.Thread {
	var wanted uint32
	front := f.queue.Front()
	if front != nil && (f.class.fair || front.Value.losses == mostLosses) {
		wanted |= orderly
	}
	if f.class.readers && f.writers > 0 {
		wanted |= writerWaits
	}
	asleep := front != nil && front.Outcome() != waitq.Woken
	for {
		s := atomic.LoadUint32(&l.state)
		next := s&^flags | wanted
		wake := asleep && front.Value.mode.admits(s, true)
		if asleep && !wake {
			next |= wakeFront
		}
		if next != s && !atomic.CompareAndSwapUint32(&l.state, s, next) {
			continue
		}
		if !wake {
			return nil
		}
		t := front.Thread
		front.Tell(waitq.Woken)
		return t
	}
}

// queueLength returns how many threads are in l's queue.
func (l *lock) queueLength() int {
	f := l.guardFat()
	if f == nil {
		return 0
	}
	defer f.guard.Unlock()
	return int(f.waiters)
}
