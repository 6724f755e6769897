package shard

import (
	"runtime"
	"sync/atomic"

	"github.com/weft/weft/arch"
)

// A Mutex guards a few instructions. Unlike sync's it costs one atomic operation,
// and never blocks a virtual thread's host, which would cost a hand-over.
type Mutex struct{ locked uint32 }

// TryLock locks m if it is free.
func (m *Mutex) TryLock() bool { return atomic.CompareAndSwapUint32(&m.locked, 0, 1) }

// Lock locks m.
func (m *Mutex) Lock() {
	if !m.TryLock() {
		m.lockSlowly()
	}
}

func (m *Mutex) lockSlowly() {
	for tries := 0; atomic.LoadUint32(&m.locked) != 0 || !m.TryLock(); tries++ {
		if tries < 128 {
			arch.Spin(4)
		} else {
			runtime.Gosched() // the holder may be preempted
		}
	}
}

// Unlock unlocks m. It is a release, and not a full fence.
func (m *Mutex) Unlock() { arch.StoreRelease(&m.locked, 0) }
