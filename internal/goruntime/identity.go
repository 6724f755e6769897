package goruntime

import (
	"fmt"
	"math/bits"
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
func (g G) ID() uint64 {
	findID.Do(findIDOffset)
	return *At[uint64](uintptr(g) + idOffset)
}

var (
	findID   sync.Once
	idOffset uintptr
)

// findIDOffset looks for the ID in a few goroutines, so it works on any Go release.
// It must not be called under HideSync.
func findIDOffset() {
	const searched = 256                             // bytes; no release has had a smaller g
	candidates := uint64(1<<(searched/WordSize) - 1) // a bit for each word
	for round := 0; round < 2 || bits.OnesCount64(candidates) > 1; round++ {
		matches := make(chan uint64)
		go func() { matches <- wordsHoldingOwnID(searched / WordSize) }()
		candidates &= <-matches
	}
	if candidates == 0 {
		panic("weft: cannot identify goroutines on " + runtime.Version())
	}
	idOffset = uintptr(bits.TrailingZeros64(candidates)) * WordSize
}

//go:norace
func wordsHoldingOwnID(words uintptr) (matches uint64) {
	var header [64]byte
	var id uint64
	if _, err := fmt.Sscanf(string(header[:runtime.Stack(header[:], false)]), "goroutine %d", &id); err != nil {
		return 0
	}
	for i := range words {
		if *At[uint64](uintptr(Current()) + i*WordSize) == id {
			matches |= 1 << i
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
