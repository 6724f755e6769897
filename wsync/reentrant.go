package wsync

import (
	"sync/atomic"

	"github.com/weft/weft/arch"
	"github.com/weft/weft/internal/locks"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/park"
)

// A reentrant is a lock that belongs to the thread that took it. It deflates when
// calm, and is reserved for a thread that keeps taking it: see reservation.
type reentrant struct {
	lock
	reserved atomic.Pointer[reservation]

	// Only the holder of lock writes these, but anyone may read the uint32s.
	depth       uint32
	contended   uint32
	queued      uint32
	deflations  uint32
	revocations uint32
	listed      bool
	calm        uint8  // acquisitions since one was contended; it wraps
	streak      uint64 // acquisitions in a row by lastOwner
	lastOwner   uint64
}

// calmRun is how many uncontended acquisitions pass between reviews.
const calmRun = 128

func increment(counter *uint32) { arch.StoreRelease(counter, *counter+1) }

// enter takes r, or adds a hold.
func (r *reentrant) enter(me *thread.Thread, c *class, limit *park.Wait) error {
	if v := r.reserved.Load(); v != nil && v.thread == me && v.enter() {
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
	if v := r.reserved.Load(); v != nil && v.thread == me && v.enter() {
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
		f := r.retain(c)
		r.revoke(me) // in case it was reserved just before it was inflated
		err := r.await(f, newClaim(me, writing), limit)
		if f.release(); err != nil {
			return err
		}
		increment(&r.queued)
	}
	increment(&r.contended)
	r.calm = 0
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

// exit gives up one hold, and reports false if me has none.
func (r *reentrant) exit(me *thread.Thread, c *class) bool {
	if v := r.reserved.Load(); v != nil && v.thread == me {
		return r.exitReserved(v)
	}
	if r.owner.Load() != me {
		return false
	}
	if r.depth > 1 {
		arch.StoreRelease(&r.depth, r.depth-1)
	} else if r.calm++; r.calm%calmRun != 0 || !r.review(me, c) {
		r.unlock()
	}
	return true
}

// review makes a calm lock cheaper. It reports whether it has reserved it for me.
func (r *reentrant) review(me *thread.Thread, c *class) bool {
	if !c.lazy {
		return false
	}
	if f := r.guardFat(); f != nil {
		if f.users == 0 {
			r.fat.Store(nil)
			increment(&r.deflations)
		}
		f.guard.Unlock()
	}
	return r.reserve(me)
}

// retain returns r's fat lock, which stays until release is called.
func (r *reentrant) retain(c *class) *fatLock {
	for {
		r.inflate(r, c)
		if f := r.guardFat(); f != nil {
			f.users++
			f.guard.Unlock()
			return f
		}
	}
}

func (f *fatLock) release() {
	f.guard.Lock()
	f.users--
	f.guard.Unlock()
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
