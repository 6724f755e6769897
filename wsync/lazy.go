package wsync

import (
	"sync/atomic"

	"github.com/weft/weft/arch"
	"github.com/weft/weft/internal/thread"
)

// A reservation holds a reentrant's lock on behalf of one thread, which then enters
// and exits with no atomic operation: it stores depth, and loads revoked. Whoever
// else wants the lock stores revoked, fences every thread, and loads depth. So one
// of the two sees a depth of zero and revoked together, and ends the reservation.
//
// A reservation is never reused, so its thread's late stores harm nobody.
type reservation struct {
	thread  *thread.Thread
	depth   uint32 // written by thread
	revoked atomic.Bool
}

// A revocation costs microseconds, so a reservation has to be earned by a streak of
// acquisitions, which is eight times longer after each of the first few.
const (
	firstStreak  = 128
	mostSetbacks = 4
)

// enterReserved adds a hold if r is reserved for me, unless that is revoked and me has none.
func (r *reentrant) enterReserved(me *thread.Thread) bool {
	v := r.reserved.Load()
	return v != nil && v.thread == me && v.enter()
}

func (v *reservation) enter() bool {
	arch.StoreRelease(&v.depth, v.depth+1)
	if v.revoked.Load() && v.depth == 1 {
		arch.StoreRelease(&v.depth, 0)
		return false
	}
	return true
}

// reservedFor returns r's reservation if me has a hold under it.
func (r *reentrant) reservedFor(me *thread.Thread) *reservation {
	if v := r.reserved.Load(); v != nil && v.thread == me && v.depth > 0 {
		return v
	}
	return nil
}

// exit gives up a hold, and reports whether the reservation is now to be ended.
func (v *reservation) exit() bool {
	arch.StoreRelease(&v.depth, v.depth-1)
	return v.revoked.Load() && v.depth == 0
}

// reserve stands in for the last exit of me, the owner, if it reports true.
func (r *reentrant) reserve(me *thread.Thread) bool {
	if r.streak < firstStreak<<(3*min(r.revocations, mostSetbacks)) || r.calm != serene || me.Home().Simulation != nil {
		return false
	}
	v := &reservation{thread: me}
	r.setOwner(nil)
	// A waiter queues and then looks for a reservation, so one sees the other.
	r.reserved.Swap(v)
	if r.fat.Load() != nil {
		r.endReservation(v)
	}
	return true
}

func (r *reentrant) revoke(me *thread.Thread) {
	v := r.reserved.Load()
	if v == nil {
		return
	}
	if v.thread != me {
		if v.revoked.Swap(true) && atomic.LoadUint32(&v.depth) > 0 {
			return // the first revoker fences
		}
		arch.FenceReleases()
	}
	if atomic.LoadUint32(&v.depth) == 0 {
		r.endReservation(v)
	}
}

func (r *reentrant) endReservation(v *reservation) {
	if r.reserved.CompareAndSwap(v, nil) {
		increment(&r.revocations)
		r.streak = 0
		r.disturb()
		r.unlock()
	}
}

// unreserve turns the holds of me, if they are under a reservation, into ordinary ones.
func (r *reentrant) unreserve(me *thread.Thread) {
	if v := r.reserved.Load(); v != nil {
		r.setOwner(me)
		arch.StoreRelease(&r.depth, v.depth)
		r.reserved.Store(nil)
	}
}
