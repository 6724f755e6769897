package goruntime

import "sync/atomic"

// Carriers take the runtime's internal thread lock, the one that package
// initialisation runs under, and not LockOSThread's. The two are counted apart,
// so a user's lock is easy to see, and an unmatched UnlockOSThread stays harmless.

func (g G) lockedM() uintptr      { return *g.word(Layout.LockedM) }
func lockedExt(m uintptr) *uint32 { return At[uint32](m + Layout.LockedExt) }
func lockedInt(m uintptr) *uint32 { return At[uint32](m + offset.lockedInt) }
func lockedG(m uintptr) *G        { return At[G](m + Layout.LockedG) }

// LockThread locks the caller to its OS thread.
func LockThread() {
	g := Current()
	procPin()
	m := g.m()
	*lockedInt(m)++
	*lockedG(m), *g.word(Layout.LockedM) = g, m
	procUnpin()
}

// UnlockThread undoes LockThread, on whichever goroutine has been handed the lock.
func UnlockThread() {
	g := Current()
	procPin()
	unlock(g, g.m())
	procUnpin()
}

func unlock(g G, m uintptr) {
	if *lockedInt(m)--; *lockedInt(m) == 0 && *lockedExt(m) == 0 {
		*lockedG(m), *g.word(Layout.LockedM) = 0, 0
	}
}

// Ties counts what, besides LockThread, ties a goroutine to its OS thread: C
// frames in the upper half and LockOSThread calls in the lower. The assembly
// switch computes the same number.
type Ties uint64

// CFrames returns the number of calls into C that have called back.
func (t Ties) CFrames() uint32 { return uint32(t >> 32) }

// Ties returns the ties of g, which must be the caller.
func (g G) Ties() Ties {
	if m := *At[uintptr](uintptr(g) + Layout.LockedM); m != 0 {
		return Ties(*At[uint32](m + Layout.CgoCalls))<<32 | Ties(*lockedExt(m))
	}
	return 0
}

// A LockedThread is an OS thread that LockThread was called on.
type LockedThread uintptr

// CurrentThread returns the caller's OS thread, which it must be locked to.
func CurrentThread() LockedThread { return LockedThread(Current().m()) }

// Reclaim undoes LockThread on m from outside, if the goroutine that has the lock
// is blocked or in a system call. Whoever clears held owns the unlock. Reclaim
// reports whether that is settled.
func (m LockedThread) Reclaim(held *atomic.Bool) bool {
	r := &reclamation{m: uintptr(m), held: held}
	outsider.Lock()
	Park(reclaim, r)
	outsider.Unlock()
	if r.inherited {
		UnlockThread()
	}
	return !held.Load()
}

type reclamation struct {
	m         uintptr
	held      *atomic.Bool
	inherited bool
}

// reclaim runs on the scheduler's stack. The runtime keeps m alive while it is held.
func reclaim(self G, r *reclamation) (parked bool) {
	if !r.held.Load() {
		return false
	}
	m := r.m
	g := *lockedG(m)
	if g == 0 {
		return false
	}
	take := func() bool { return g.lockedM() == m && r.held.CompareAndSwap(true, false) }

	if atomic.CompareAndSwapUint32(g.status(), statusSyscall, statusSyscall|statusScan) {
		// A callback from C changes the count before it leaves this state.
		if *At[uint32](m + Layout.CgoCalls) == 0 && take() {
			unlock(g, m)
		}
		atomic.StoreUint32(g.status(), statusSyscall)
		return false
	}

	if g.Activity() != Blocked {
		return false
	}
	status, ok := g.seize()
	if !ok {
		return false
	}
	// m.blocked: the OS thread is past its own check of the lock, and asleep.
	if status == StatusWaiting && *At[bool](m + offset.blocked) && take() {
		if *lockedExt(m) > 0 || *lockedInt(m) > 1 {
			unlock(g, m)
		} else {
			// Only the holder of its lock can wake m, so we become that.
			*g.word(Layout.LockedM), *self.word(Layout.LockedM), *lockedG(m) = 0, m, self
			r.inherited = true
		}
	}
	atomic.StoreUint32(g.status(), status)
	if parked = r.inherited; parked {
		self.Ready()
	}
	return parked
}
