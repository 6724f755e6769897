package goruntime

import (
	"fmt"
	"runtime"
	"sync"
	"unsafe"
)

// G is the address of a runtime goroutine. The runtime never frees one, but
// reuses it, under a new ID, once its goroutine has ended.
type G uintptr

// WordSize is the size of a pointer.
const WordSize = unsafe.Sizeof(uintptr(0))

// Current returns the calling goroutine.
func Current() G

// At views an address that the collector neither frees nor moves.
//
//go:nocheckptr
func At[T any](addr uintptr) *T { return *(**T)(unsafe.Pointer(&addr)) }

// ID returns the number that tracebacks show for g.
//
//go:norace
func (g G) ID() uint64 { return *At[uint64](uintptr(g) + idOffset()) }

// idOffset finds the ID by looking for it, so it works on any Go release.
var idOffset = sync.OnceValue(func() uintptr {
	const searched = 256 // bytes; no release has had a smaller g
	var candidates []uintptr
	for off := uintptr(0); off < searched; off += WordSize {
		candidates = append(candidates, off)
	}
	for round := 0; round < 2 || len(candidates) > 1; round++ {
		narrowed := make(chan []uintptr)
		go func() { narrowed <- holdingOwnID(candidates) }()
		candidates = <-narrowed
	}
	if len(candidates) == 0 {
		panic("weft: cannot identify goroutines on " + runtime.Version())
	}
	return candidates[0]
})

//go:norace
func holdingOwnID(offsets []uintptr) (matches []uintptr) {
	var header [64]byte
	var id uint64
	if _, err := fmt.Sscanf(string(header[:runtime.Stack(header[:], false)]), "goroutine %d", &id); err != nil {
		return nil
	}
	for _, off := range offsets {
		if *At[uint64](uintptr(Current()) + off) == id {
			matches = append(matches, off)
		}
	}
	return matches
}

// StackUsed returns how many bytes of its stack the caller uses. It relies only
// on the stack bounds leading a g, which cgo depends on too.
//
//go:norace
//go:nosplit
func StackUsed() uintptr {
	var here byte
	return *At[uintptr](uintptr(Current()) + WordSize) - uintptr(unsafe.Pointer(&here))
}

// CodeOf returns the address of fn's code. All closures of one literal share it.
func CodeOf(fn func()) uintptr { return **(**uintptr)(unsafe.Pointer(&fn)) }
