package arch

import (
	"runtime"
	"sync/atomic"
	"unsafe"

	"github.com/weft/weft/internal/goruntime"
)

// storesAreOrdered holds where a plain store is already a release. Go's atomic
// store is a full fence there, at 5 ns. The compiler keeps stores in order.
const storesAreOrdered = runtime.GOARCH == "amd64" && !goruntime.Race

// StoreRelease stores v after all the caller's earlier reads and writes. A later
// load may still overtake it.
func StoreRelease(p *uint32, v uint32) {
	if storesAreOrdered {
		*p = v
	} else {
		atomic.StoreUint32(p, v)
	}
}

// StoreReleasePointer is StoreRelease for a pointer.
func StoreReleasePointer[T any](p *atomic.Pointer[T], v *T) {
	if storesAreOrdered {
		*(**T)(unsafe.Pointer(p)) = v
	} else {
		p.Store(v)
	}
}

// FenceAll acts as a full memory fence on every thread of the process. It lets a
// frequent party use plain stores where a rare one pays microseconds.
func FenceAll() {
	if !membarrier() {
		runtime.ReadMemStats(new(runtime.MemStats)) // stops the world
	}
}
