package wsync

import (
	"sync/atomic"

	"github.com/weft/weft/arch"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/park"
)

// A lock is the core of every mutex and monitor. Thin, it is its state word, and
// costs one atomic operation to take and at most one to release. Those who must wait
// inflate it: see fatLock.
//
// A release never hands the lock to a sleeper, who may be long in coming. It wakes
// the first, who competes with threads that are already running.
type lock struct {
	state            uint32
	calm, deflations uint32 // written by the exclusive holder: see serene
	futile           uint32 // rises with spins that fail, and shortens the next; races only blur it
	owner            atomic.Pointer[thread.Thread]
	fat              atomic.Pointer[fatLock]
}

// The bits of a lock's state. The three flags are set only under the fat lock's
// guard, in settle.
const (
	exclusive   = 1 << iota
	wakeFront   // the first waiter sleeps, so a release must settle
	orderly     // only the first waiter may take the lock
	writerWaits // readers must queue
	oneReader   // the rest counts readers

	overdrawn = 1 << 31 // the count of readers is negative
	flags     = wakeFront | orderly | writerWaits
)

// A mode is a way to hold a lock, and what that adds to its state.
type mode uint32

const (
	writing mode = exclusive
	reading mode = oneReader
)

// admits reports whether state lets in a thread, which may be one that need not
// defer to waiters.
func (m mode) admits(state uint32, first bool) bool {
	if first {
		state &^= flags
	}
	if m == reading {
		return state&(exclusive|orderly|writerWaits) == 0
	}
	return state&^(wakeFront|writerWaits) == 0
}

// A class is what sets the kinds of lock apart.
type class struct {
	name     string
	fair     bool
	readers  bool // it can be shared
	lazy     bool // it can be reserved
	entering bool // its waiters show as blocked
}

// tryThin takes l if it is free and calm.
func (l *lock) tryThin() bool { return atomic.CompareAndSwapUint32(&l.state, 0, exclusive) }

// try takes l if its state admits that.
func (l *lock) try(m mode, first bool) bool {
	for {
		s := atomic.LoadUint32(&l.state)
		if !m.admits(s, first) {
			return false
		}
		if atomic.CompareAndSwapUint32(&l.state, s, s+uint32(m)) {
			return true
		}
	}
}

// acquire takes l after the fast path has failed. self is l, or what embeds it.
func (l *lock) acquire(self holdable, me *thread.Thread, c *class, m mode, limit *park.Wait) error {
	if l.spin(me, c, m) {
		return nil
	}
	return l.await(self, c, newClaim(me, m), limit)
}

const mostSpins = 8

// spin tries for l while its owner is running, for as long as that has paid lately.
func (l *lock) spin(me *thread.Thread, c *class, m mode) bool {
	if l.try(m, false) {
		return true
	}
	if c.fair || !multicore || me.Home().Simulation != nil {
		return false
	}
	futile := atomic.LoadUint32(&l.futile)
	for range mostSpins - futile {
		if owner := l.owner.Load(); owner != nil && !owner.Mounted() || atomic.LoadUint32(&l.state)&orderly != 0 {
			return false
		}
		standBack(&l.calm)
		if l.try(m, false) {
			if futile != 0 {
				arch.StoreRelease(&l.futile, futile/2)
			}
			return true
		}
	}
	if futile < mostSpins-1 {
		arch.StoreRelease(&l.futile, futile+1)
	}
	return false
}

func (l *lock) setOwner(t *thread.Thread) { arch.StoreReleasePointer(&l.owner, t) }

func (l *lock) holder() *thread.Thread { return l.owner.Load() }

func (l *lock) revoke(*thread.Thread) {}

// unlock is release for any lock, by an atomic operation.
func (l *lock) unlock() bool {
	l.setOwner(nil)
	return atomic.CompareAndSwapUint32(&l.state, exclusive, 0) || l.unlockSlowly()
}

func (l *lock) unlockSlowly() bool {
	s := atomic.AndUint32(&l.state, ^uint32(exclusive))
	if s&wakeFront != 0 {
		l.released()
	}
	return s&exclusive != 0
}

// unshare gives up a shared hold, and panics if there is none.
func (l *lock) unshare() {
	if s := atomic.AddUint32(&l.state, ^uint32(oneReader-1)); s&(wakeFront|overdrawn) != 0 {
		l.unshareSlowly(s)
	}
}

func (l *lock) unshareSlowly(state uint32) {
	if state&overdrawn != 0 {
		atomic.AddUint32(&l.state, oneReader)
		l.released()
		panic("wsync: RUnlock of an RWMutex that is not locked for reading")
	}
	if state < oneReader && state&exclusive == 0 {
		l.released()
	}
}
