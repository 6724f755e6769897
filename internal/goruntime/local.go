package goruntime

import (
	"sync"
	"unsafe"
)

// Each goroutine can hold one pointer, which lapses when the goroutine ends.
//
// The table below works everywhere and keeps the pointer alive. After Probe it is
// cached in the length of g.writebuf: the runtime zeroes that word when a
// goroutine ends, and otherwise uses it only on system stacks.

var locals sync.Map // address of a g -> *local

type local struct {
	id    uint64
	value unsafe.Pointer
}

// CachedLocal returns the caller's pointer if it is cached in its g, or nil.
func CachedLocal() unsafe.Pointer {
	if !Supported {
		return nil
	}
	return *At[unsafe.Pointer](uintptr(Current()) + Layout.Local)
}

// Local returns the caller's pointer, or nil.
//
//go:norace
func Local() unsafe.Pointer {
	findID.Do(findIDOffset)
	HideSync()
	defer ShowSync()
	g := Current()
	if entry, ok := locals.Load(At[byte](uintptr(g))); ok && entry.(*local).id == g.ID() {
		return entry.(*local).value
	}
	return nil
}

// SetLocal sets the caller's pointer.
//
//go:norace
func SetLocal(p unsafe.Pointer) {
	findID.Do(findIDOffset)
	HideSync()
	defer ShowSync()
	g := Current()
	if probed.Load() {
		g.CacheLocal(p)
	}
	if key := At[byte](uintptr(g)); p == nil {
		locals.Delete(key)
	} else {
		locals.Store(key, &local{g.ID(), p})
	}
}

// CacheLocal sets g's pointer without keeping it alive.
func (g G) CacheLocal(p unsafe.Pointer) { *At[uintptr](uintptr(g) + Layout.Local) = uintptr(p) }

func (g G) hasLocal() bool { return *At[uintptr](uintptr(g) + Layout.Local) != 0 }

// dropLapsedLocals lets go of what ended goroutines held.
func dropLapsedLocals() {
	locals.Range(func(key, entry any) bool {
		if !G(unsafe.Pointer(key.(*byte))).hasLocal() {
			locals.CompareAndDelete(key, entry)
		}
		return true
	})
}
