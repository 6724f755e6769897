package wsync

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/weft/weft/internal/shard"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/internal/waitq"
	"github.com/weft/weft/park"
)

// A ReentrantRWMutex is Java's ReentrantReadWriteLock. It admits many readers or one
// writer, and each may lock it again. The writer may also read, and so downgrade by
// calling RLock and then Unlock. A reader cannot upgrade. A waiting writer keeps out
// the readers that have no hold yet.
type ReentrantRWMutex struct {
	core    reentrant
	guard   shard.Mutex
	readers map[*thread.Thread]int // their holds; each counts once in core's state
	// Fair grants the lock in order of arrival. It must not change after the first use.
	Fair bool
}

var (
	reentrantRWClass = &class{name: "ReentrantRWMutex", readers: true}
	fairRWClass      = &class{name: "ReentrantRWMutex", readers: true, fair: true}
)

func (m *ReentrantRWMutex) class() *class {
	if m.Fair {
		return fairRWClass
	}
	return reentrantRWClass
}

// Lock adds a write hold. It panics if the caller is only a reader, who would wait for ever.
func (m *ReentrantRWMutex) Lock() {
	if !m.core.isFree() && m.HoldCount() == 0 && m.ReadHoldCount() > 0 {
		panic("wsync: Lock of a ReentrantRWMutex by one of its readers")
	}
	m.core.enterPatiently(m.class())
}

func (l *lock) isFree() bool { return atomic.LoadUint32(&l.state) == 0 }

// LockInterruptibly adds a write hold, unless the caller is interrupted first.
func (m *ReentrantRWMutex) LockInterruptibly() error {
	return m.core.enterWithin(m.class(), waitq.Interruptibly)
}

// LockTimeout is LockInterruptibly for at most d.
func (m *ReentrantRWMutex) LockTimeout(d time.Duration) error {
	return m.core.enterWithin(m.class(), within(d))
}

// LockContext adds a write hold, unless ctx ends first.
func (m *ReentrantRWMutex) LockContext(ctx context.Context) error {
	return m.core.enterWithin(m.class(), during(ctx))
}

// TryLock adds a write hold if that needs no wait, and reports whether it did.
func (m *ReentrantRWMutex) TryLock() bool { return m.core.tryEnter(thread.Current(), m.class()) }

// Unlock gives up one write hold, and panics if the caller has none.
func (m *ReentrantRWMutex) Unlock() { m.core.exit(m.class()) }

// RLock adds a read hold.
func (m *ReentrantRWMutex) RLock() { m.rlock(waitq.Forever) }

// RLockInterruptibly is RLock that gives up if the caller is interrupted.
func (m *ReentrantRWMutex) RLockInterruptibly() error { return m.rlock(waitq.Interruptibly) }

// RLockTimeout is RLockInterruptibly for at most d.
func (m *ReentrantRWMutex) RLockTimeout(d time.Duration) error { return m.rlock(within(d)) }

// RLockContext is RLock that gives up when ctx ends.
func (m *ReentrantRWMutex) RLockContext(ctx context.Context) error { return m.rlock(during(ctx)) }

func (m *ReentrantRWMutex) rlock(limit *park.Wait) error {
	me, err := begin(limit)
	if err != nil || m.tryRLock(me, false) {
		return err
	}
	if err := m.core.acquire(&m.core, me, m.class(), reading, limit); err != nil {
		return err
	}
	m.guard.Lock()
	m.addReadHold(me)
	m.guard.Unlock()
	return nil
}

// TryRLock adds a read hold unless another thread is writing, and reports whether
// it did. It jumps the queue; RLockTimeout(0) does not.
func (m *ReentrantRWMutex) TryRLock() bool { return m.tryRLock(thread.Current(), true) }

func (m *ReentrantRWMutex) tryRLock(me *thread.Thread, first bool) bool {
	m.guard.Lock()
	defer m.guard.Unlock()
	switch {
	case m.readers[me] > 0:
	case m.core.owner.Load() == me:
		atomic.AddUint32(&m.core.state, oneReader)
	case !m.core.try(reading, first):
		return false
	}
	m.addReadHold(me)
	return true
}

func (m *ReentrantRWMutex) addReadHold(me *thread.Thread) {
	if m.readers == nil {
		m.readers = map[*thread.Thread]int{}
	}
	m.readers[me]++
}

// RUnlock gives up one read hold, and panics if the caller has none.
func (m *ReentrantRWMutex) RUnlock() {
	me := thread.Current()
	m.guard.Lock()
	holds := m.readers[me]
	if holds > 1 {
		m.readers[me]--
	} else {
		delete(m.readers, me)
	}
	m.guard.Unlock()
	switch holds {
	case 0:
		notHeld(m.class(), "RUnlock")
	case 1:
		m.core.unshare()
	}
}

// RLocker returns a Locker that calls RLock and RUnlock.
func (m *ReentrantRWMutex) RLocker() Locker { return readLocker[*ReentrantRWMutex]{m} }

// HoldCount returns how many write holds the caller has.
func (m *ReentrantRWMutex) HoldCount() int { return int(m.core.holds(thread.Current())) }

// ReadHoldCount returns how many read holds the caller has.
func (m *ReentrantRWMutex) ReadHoldCount() int {
	me := thread.Current()
	m.guard.Lock()
	defer m.guard.Unlock()
	return m.readers[me]
}
