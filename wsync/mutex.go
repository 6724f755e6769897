package wsync

import (
	"sync"
	"sync/atomic"

	"github.com/weft/weft/internal/goruntime"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/internal/waitq"
)

// A Locker is a sync.Locker.
type Locker = sync.Locker

// A Mutex is a drop-in for sync.Mutex. It is not reentrant, and any thread may
// unlock it. It promises no order, but no waiter starves.
type Mutex struct{ core lock }

var mutexClass = &class{name: "Mutex"}

// Lock waits until m is free, and locks it.
func (m *Mutex) Lock() { m.core.lock(mutexClass) }

// TryLock locks m if it is free, and reports whether it did.
func (m *Mutex) TryLock() bool { return m.core.tryLock() }

// Unlock unlocks m, and panics if it is not locked.
func (m *Mutex) Unlock() {
	if !m.core.release() {
		panic("wsync: Unlock of an unlocked Mutex")
	}
}

func (l *lock) lock(c *class) {
	me := thread.Of(goruntime.CachedLocal())
	me.Interleave()
	if !l.tryThin() {
		l.acquire(l, me, c, writing, waitq.Forever)
	}
	l.setOwner(me)
}

func (l *lock) tryLock() bool {
	me := thread.Of(goruntime.CachedLocal())
	me.Interleave()
	if !l.try(writing, true) {
		return false
	}
	l.setOwner(me)
	return true
}

// An RWMutex is a drop-in for sync.RWMutex. A waiting writer keeps new readers out,
// so a reader must not lock it again.
type RWMutex struct{ core lock }

var rwMutexClass = &class{name: "RWMutex", readers: true}

// Lock locks m for writing.
func (m *RWMutex) Lock() { m.core.lock(rwMutexClass) }

// TryLock locks m for writing if it is free, and reports whether it did.
func (m *RWMutex) TryLock() bool { return m.core.tryLock() }

// Unlock undoes Lock, and panics if m is not locked for writing.
func (m *RWMutex) Unlock() {
	if !m.core.unlock() {
		panic("wsync: Unlock of an RWMutex that is not locked for writing")
	}
}

// RLock locks m for reading.
func (m *RWMutex) RLock() {
	thread.Interleave()
	// It adds before it looks, since a CAS would fail whenever two readers met.
	if !reading.admits(atomic.AddUint32(&m.core.state, oneReader), false) {
		m.core.unshare()
		m.core.acquire(&m.core, thread.Current(), rwMutexClass, reading, waitq.Forever)
	}
}

// TryRLock locks m for reading unless a writer has or wants it, and reports whether it did.
func (m *RWMutex) TryRLock() bool { return m.core.try(reading, false) }

// RUnlock undoes one RLock, and panics if m is not locked for reading.
func (m *RWMutex) RUnlock() { m.core.unshare() }

// RLocker returns a Locker that calls RLock and RUnlock.
func (m *RWMutex) RLocker() Locker { return readLocker[*RWMutex]{m} }

type readLocker[M interface {
	RLock()
	RUnlock()
}] struct{ m M }

func (r readLocker[M]) Lock()   { r.m.RLock() }
func (r readLocker[M]) Unlock() { r.m.RUnlock() }
