package thread

import (
	"unsafe"

	"github.com/weft/weft/stack"
)

// Mounted reports whether t may be running at this moment. It is a hint, for
// deciding whether to spin.
func (t *Thread) Mounted() bool {
	return t.load()&(parked|ended) == 0 && (t.stack.Running() || t.Plain())
}

// Relabel adds flags, which are no signals, to the wait that t is parked in. It
// reports false if t is not parked.
func (t *Thread) Relabel(flags Wait) bool {
	for {
		s := t.load()
		if s&parked == 0 {
			return false
		}
		if flags == 0 || t.swap(s, s|uint32(flags)<<waitShift) {
			return true
		}
	}
}

// Of is Current for a fast path, which passes it goruntime.CachedLocal(). Apart, both
// are inlined, and that saves two calls.
func Of(local unsafe.Pointer) *Thread {
	if local != nil && (*stack.Host)(local).Thread != nil {
		return (*Thread)(unsafe.Pointer((*stack.Host)(local).Thread))
	}
	return Current()
}
