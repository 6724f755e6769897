package wsync

import (
	"sync/atomic"

	"github.com/weft/weft/arch"
	"github.com/weft/weft/internal/thread"
)

// A lock that nobody has had to queue for in a while becomes serene: it is deflated,
// and released by a plain store, which halves its cost. The releaser then loads fat,
// but that may overtake the store, so whoever inflates a serene lock fences every
// thread. That takes microseconds, so each time serenity needs twice the calm.
const (
	serene        = 1<<32 - 1 // as a value of lock.calm
	firstCalm     = 128
	mostDoublings = 16
)

// release gives up the exclusive hold, and reports false if there is none. It is
// only for locks that are neither fair nor shared, since it may clear the flags.
func (l *lock) release() bool {
	// It asks owner whether l is held: a load of state would stall behind the CAS that took it.
	if l.calm != serene || l.fat.Load() != nil || l.holder() == nil {
		return l.releaseFenced()
	}
	l.setOwner(nil)
	arch.StoreRelease(&l.state, 0)
	if l.fat.Load() != nil {
		l.released()
	}
	return true
}

func (l *lock) releaseFenced() bool {
	calm := l.calm + 1 // serene wraps to 0
	if calm >= firstCalm<<min(l.deflations, mostDoublings) {
		calm = 0
		if l.deflate() {
			calm = serene
		}
	}
	arch.StoreRelease(&l.calm, calm)
	return l.unlock()
}

// disturb starts the count of calm releases again. The caller holds l exclusively.
func (l *lock) disturb() { arch.StoreRelease(&l.calm, 0) }

// deflate makes l thin, unless its fat lock is in use. The caller holds l exclusively.
func (l *lock) deflate() bool {
	f := l.guardFat()
	if f == nil {
		return true
	}
	defer f.guard.Unlock()
	if f.waiters > 0 || f.sleepers > 0 {
		return false
	}
	l.fat.Store(nil)
	increment(&l.deflations)
	return true
}

// inflate returns l's fat lock with its guard locked. self is l, or what embeds it.
func (l *lock) inflate(self holdable, c *class) *fatLock {
	for {
		if f := l.guardFat(); f != nil {
			return f
		}
		f := &fatLock{class: c, blocker: thread.Blocker{Resource: lockID{self, c}}}
		// Others may queue before the fence, but the caller settles after it.
		if l.fat.CompareAndSwap(nil, f) && atomic.LoadUint32(&l.calm) == serene {
			arch.FenceReleases()
		}
	}
}

// guardFat returns l's fat lock with its guard locked, or nil if l is thin.
func (l *lock) guardFat() *fatLock {
	for {
		f := l.fat.Load()
		if f == nil {
			return nil
		}
		f.guard.Lock()
		if l.fat.Load() == f {
			return f
		}
		f.guard.Unlock()
	}
}

// increment is for a counter that has one writer at a time.
func increment(counter *uint32) { arch.StoreRelease(counter, *counter+1) }
