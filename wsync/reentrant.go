package wsync

import (
	"sync/atomic"

	"github.com/weft/weft/arch"
	"github.com/weft/weft/internal/goruntime"
	"github.com/weft/weft/internal/locks"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/park"
)

// A reentrant is a lock that belongs to the thread that took it. It is reserved for
// a thread that keeps taking it: see reservation.
type reentrant struct {
	lock
	reserved atomic.Pointer[reservation]

	// Only the holder of lock writes these, but anyone may read the uint32s.
	depth       uint32
	contended   uint32
	queued      uint32
	revocations uint32
	listed      bool
	streak      uint64 // acquisitions in a row by lastOwner
	lastOwner   uint64
}

// enterPatiently is enter that never gives up.
func (r *reentrant) enterPatiently(c *class) {
	me := thread.Of(goruntime.CachedLocal())
	if v := r.reserved.Load(); v == nil || v.thread != me || !v.enter() { // enterReserved, inlined
		me.Interleave()
		r.enter(me, c, c.forever())
	}
}

// enter takes r, or adds a hold.
func (r *reentrant) enter(me *thread.Thread, c *class, limit *park.Wait) error {
	if r.enterReserved(me) {
		return nil
	}
	if r.owner.Load() == me {
		increment(&r.depth)
		return nil
	}
	if !r.tryThin() {
		if err := r.contend(me, c, limit); err != nil {
			return err
		}
	}
	r.own(me, c, 1)
	return nil
}

// tryEnter is enter that does not wait, and ignores those who do.
func (r *reentrant) tryEnter(me *thread.Thread, c *class) bool {
	me.Interleave()
	if r.holds(me) > 0 {
		return r.enter(me, c, nil) == nil
	}
	if r.enterReserved(me) {
		return true
	}
	r.revoke(me)
	if !r.try(writing, true) {
		return false
	}
	r.own(me, c, 1)
	return true
}

func (r *reentrant) contend(me *thread.Thread, c *class, limit *park.Wait) error {
	r.revoke(me)
	if r.try(writing, false) {
		return nil
	}
	if !r.spin(me, c, writing) {
		if err := limit.Check(me); err != nil {
			return err
		}
		if err := r.await(r, c, newClaim(me, writing), limit); err != nil {
			return err
		}
		increment(&r.queued)
	}
	increment(&r.contended)
	return nil
}

// own follows each taking of r.lock.
func (r *reentrant) own(me *thread.Thread, c *class, depth uint32) {
	r.setOwner(me)
	arch.StoreRelease(&r.depth, depth)
	if r.streak++; r.lastOwner != me.ID() {
		r.lastOwner, r.streak = me.ID(), 1
	}
	if !r.listed && locks.Listing.Load() {
		r.list(c)
	}
}

func (r *reentrant) list(c *class) {
	r.listed = true
	locks.List(r, func(r *reentrant) locks.Lock { return lockID{r, c} })
}

// exit gives up one of the caller's holds.
func (r *reentrant) exit(c *class) {
	me := thread.Of(goruntime.CachedLocal())
	if v := r.reservedFor(me); v != nil {
		if v.exit() {
			r.endReservation(v)
		}
		return
	}
	switch {
	case r.owner.Load() != me:
		notHeld(c, "release")
	case r.depth > 1:
		arch.StoreRelease(&r.depth, r.depth-1)
	case !c.lazy:
		r.unlock()
	case r.streak < firstStreak || !r.reserve(me):
		r.release()
	}
}

// holds returns how many holds t has. That is exact for the caller.
func (r *reentrant) holds(t *thread.Thread) uint32 {
	if v := r.reserved.Load(); v != nil && v.thread == t {
		return atomic.LoadUint32(&v.depth)
	}
	if r.owner.Load() == t {
		return atomic.LoadUint32(&r.depth)
	}
	return 0
}

func (r *reentrant) holder() *thread.Thread {
	if v := r.reserved.Load(); v != nil && atomic.LoadUint32(&v.depth) > 0 {
		return v.thread
	}
	return r.owner.Load()
}

// mustHold panics unless the caller holds r.
func (r *reentrant) mustHold(c *class, operation string) *thread.Thread {
	me := thread.Current()
	if r.holds(me) == 0 {
		notHeld(c, operation)
	}
	return me
}

func notHeld(c *class, operation string) {
	panic("wsync: " + operation + " by a thread that does not hold the " + c.name)
}
