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
	firstStreak  = calmRun
	mostSetbacks = 4
)

// enter adds a hold for v's thread, unless v is revoked and it has none.
func (v *reservation) enter() bool {
	depth := v.depth
	arch.StoreRelease(&v.depth, depth+1)
	if depth > 0 || !v.revoked.Load() {
		return true
	}
	arch.StoreRelease(&v.depth, 0)
	return false
}

func (r *reentrant) exitReserved(v *reservation) bool {
	depth := v.depth
	if depth == 0 {
		return false
	}
	arch.StoreRelease(&v.depth, depth-1)
	if depth == 1 && v.revoked.Load() {
		r.endReservation(v)
	}
	return true
}

// reserve stands in for the last exit of me, the owner, if it reports true.
func (r *reentrant) reserve(me *thread.Thread) bool {
	if r.streak < firstStreak<<(3*min(r.revocations, mostSetbacks)) || r.fat.Load() != nil || me.Home().Simulation != nil {
		return false
	}
	v := &reservation{thread: me}
	r.setOwner(nil)
	r.reserved.Store(v)
	// A waiter inflates and then looks for a reservation, so one sees the other.
	if r.fat.Load() != nil {
		r.endReservation(v)
	}
	return true
}

// revoke ends any reservation: now, or when its thread next has no hold. The caller
// has none.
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
