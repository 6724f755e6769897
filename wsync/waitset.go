package wsync

import (
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/internal/waitq"
	"github.com/weft/weft/park"
)

// A waitSet is the threads that have given up a reentrant until they are notified.
// They keep it fat, and its guard is also the set's. A notify moves a waiter
// to the lock's queue, and does not wake it only to find the lock held.
type waitSet struct {
	queue   waitq.Queue[claim]
	blocker thread.Blocker
}

// The outcomes of a wait in a waitSet. Woken may follow notified.
const (
	notified   = waitq.Woken + 1 + iota
	passedOver // it was interrupted first
)

// notification is the thread.Resource of a wait in a waitSet.
type notification struct{ lock lockID }

func (notification) Holder() *thread.Thread { return nil }
func (n notification) String() string       { return n.lock.String() + " (notify)" }

func (r *reentrant) newWaitSet(c *class) *waitSet {
	return &waitSet{blocker: thread.Blocker{Resource: notification{lockID{r, c}}}}
}

// wait gives up the caller's holds, waits in set, and regains them. A nil set is
// the fat lock's own.
func (r *reentrant) wait(c *class, set *waitSet, limit *park.Wait) error {
	me := r.mustHold(c, "wait")
	if err := limit.Check(me); err != nil {
		return err
	}
	r.unreserve(me)
	r.disturb()
	depth, w := r.depth, newClaim(me, writing)
	f := r.inflate(r, c)
	if set == nil {
		if f.waitSet == nil {
			f.waitSet = r.newWaitSet(c)
		}
		set = f.waitSet
	}
	w.Value.interruptible = limit.Interruptible
	set.queue.Push(w)
	f.sleepers++
	f.guard.Unlock()
	r.unlock()

	err := set.await(f, w, limit)

	r.await(r, c, w, c.forever())
	r.own(me, c, depth)
	return err
}

// await returns once w is out of s: with nil if it was notified.
func (s *waitSet) await(f *fatLock, w *claimant, limit *park.Wait) error {
	me, wait := w.Thread, *limit
	wait.Blocker = &s.blocker
	// The flag stays set until w is out, so that a notify can tell which came first.
	err := wait.Until(me, func() bool { return w.Outcome() != waitq.Pending || wait.Interruptible && me.Interrupted() })
	f.guard.Lock()
	f.sleepers--
	outcome := w.Outcome()
	if outcome == waitq.Pending {
		s.queue.Remove(w)
	}
	f.guard.Unlock()
	me.SetBlocker(nil) // a notifier may have set it
	if outcome != waitq.Pending && outcome != passedOver {
		waitq.Overrule(me, err)
		return nil
	}
	if err == nil {
		err = wait.Check(me)
	}
	return err
}

// notify moves the longest waiter in set to the lock's queue, and reports whether
// there was one. The caller holds r. A nil set is the fat lock's own.
func (r *reentrant) notify(set *waitSet) bool {
	f := r.guardFat()
	if f == nil {
		return false
	}
	if set == nil {
		set = f.waitSet
	}
	w := set.pick()
	if w == nil {
		f.guard.Unlock()
		return false
	}
	t, label := w.Thread, thread.Wait(0)
	if f.class.entering {
		label = thread.Entering
	}
	f.push(w)
	w.Tell(notified)
	t.SetBlocker(&f.blocker)
	parked := t.Relabel(label)
	r.settle(f)
	if !parked {
		t.Signal(thread.Wakeup) // so that it labels itself
	}
	return true
}

// pick takes out the first waiter that has not been interrupted.
func (s *waitSet) pick() *claimant {
	if s == nil {
		return nil
	}
	for {
		w := s.queue.Pop()
		if w == nil || !w.Value.interruptible || !w.Thread.Interrupted() {
			return w
		}
		w.Tell(passedOver)
	}
}

var entering = &park.Wait{Entering: true}

// forever is the limit of a plain wait for a lock of this class.
func (c *class) forever() *park.Wait {
	if c.entering {
		return entering
	}
	return waitq.Forever
}
