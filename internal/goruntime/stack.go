package goruntime

import (
	"math/bits"
	"sync/atomic"
	"unsafe"
)

// stackGuard is at least the runtime's own, which it restores as it pleases.
const stackGuard = 4096

// Bounds delimit a stack, which grows down from Hi.
type Bounds struct{ Lo, Hi uintptr }

// Holds reports whether the stack has room for size bytes of frames.
func (b Bounds) Holds(size uintptr) bool { return size+nosplitRoom <= b.Hi-b.Lo }

// Registers are what a suspended goroutine resumes with.
type Registers struct{ SP, PC, BP, LR uintptr }

// Bounds returns g's stack.
func (g G) Bounds() Bounds { return *At[Bounds](uintptr(g) + GStackLo) }

// Registers returns the registers of the suspended goroutine g.
func (g G) Registers() Registers {
	return Registers{*g.word(GSP), *g.word(GPC), *g.word(GBP), *g.word(GLR)}
}

// SetRegisters sets the registers of g, which the caller holds.
func (g G) SetRegisters(r Registers) {
	*g.word(GSP), *g.word(GPC), *g.word(GBP), *g.word(GLR) = r.SP, r.PC, r.BP, r.LR
}

// Restart discards all that runs on g, which the caller holds, and sets its registers.
func (g G) Restart(r Registers) {
	g.SetRegisters(r)
	*g.word(GCtxt), *g.word(GDefer), *g.word(GPanic) = 0, 0, 0
	*At[int64](uintptr(g) + offset.waitSince) = 0
}

// AtEntry reports whether the suspended g has nothing on its stack, and would resume
// by calling the function at entry, which must be an outermost one.
func (g G) AtEntry(entry uintptr) bool {
	return *g.word(GPC) == entry && *g.word(GDefer)|*g.word(GPanic) == 0
}

// Unwinding reports whether g is running deferred calls for a panic or Goexit.
func (g G) Unwinding() bool { return *g.word(GPanic) != 0 }

// Transplant gives g, which the caller holds, another stack. Only the top size
// bytes go with it, and they must hold no pointer into the stack.
func (g G) Transplant(to Bounds, size uintptr) {
	from := g.Bounds()
	copy(unsafe.Slice(At[byte](to.Hi-size), size), unsafe.Slice(At[byte](from.Hi-size), size))
	*g.word(offset.stackTop) += to.Hi - from.Hi
	*At[Bounds](uintptr(g) + GStackLo) = to
	*g.word(GStackGuard) = to.Lo + min(stackGuard, (to.Hi-to.Lo)/2)
}

// Grow moves the Go-managed stack of g, which the caller owns and weft has
// suspended, to one with room for need bytes.
func (g G) Grow(need uintptr) {
	Park(resizeOwned, &resize{g, 1 << bits.Len(uint(need+nosplitRoom-1))})
}

type resize struct {
	g    G
	size uintptr
}

// resizeOwned runs on the scheduler's stack, as copystack requires.
func resizeOwned(_ G, r *resize) bool {
	hold := r.g.Hold()
	copystack(r.g, r.size)
	hold.Release()
	return false
}

// LimitStack makes the caller overflow its stack at size bytes, or at the stack's
// end if size is 0, until Go's scheduler next resumes it. The stack must be one
// that the runtime will not try to grow.
func LimitStack(size uintptr) {
	g := Current()
	b, guard := g.Bounds(), g.word(GStackGuard)
	limit := b.Lo + stackGuard
	if size != 0 && size < b.Hi-limit {
		limit = b.Hi - size
	}
	// A guard above the stack is a request to stop, which must not be lost.
	if old := atomic.LoadUintptr(guard); old < b.Hi {
		atomic.CompareAndSwapUintptr(guard, old, limit)
	}
}

// UngrowableSize is a stack size that the runtime never doubles, whatever
// debug.SetMaxStack says: it reports an overflow instead.
const UngrowableSize = 1 << 30

// DefaultStackLimit reports whether debug.SetMaxStack has left the limit at about
// UngrowableSize, or raised it.
func DefaultStackLimit() bool { return *maxStackSize > UngrowableSize/2 }

// A Defer is the address of a record of a deferred call, on the heap or a stack.
type Defer uintptr

// Defers returns the address of the word that holds g's newest Defer.
func (g G) Defers() uintptr { return uintptr(g) + GDefer }

// OnHeap reports whether d is a heap object.
func (d Defer) OnHeap() bool { return *At[bool](uintptr(d) + offset.deferOnHeap) }

// Fields returns the addresses of the words of d that can point into a stack: its
// frame, its function, and the next older Defer.
func (d Defer) Fields() (sp, fn, link uintptr) {
	return uintptr(d) + offset.deferSP, uintptr(d) + offset.deferFn, uintptr(d) + offset.deferLink
}

// Moved returns r for a copy of its stack that lies delta bytes higher.
func (r Registers) Moved(delta uintptr) Registers {
	r.SP += delta
	if r.BP != 0 {
		r.BP += delta
	}
	return r
}
