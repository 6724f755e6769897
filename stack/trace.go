package stack

import (
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"github.com/weft/weft/arch"
	"github.com/weft/weft/internal/goruntime"
)

// Callers returns the return addresses on s and the stacks suspended inside it,
// innermost first, for runtime.CallersFrames. It returns nil unless s is suspended.
func (s *Stack) Callers() []uintptr {
	// A thread's unstarted stack is claimed without an atomic operation.
	if !s.Started() {
		return nil
	}
	found, ok := s.take(moving, 0)
	if !ok {
		return nil
	}
	defer s.publish(found)
	var (
		pcs   []uintptr
		inner *Stack
	)
	switch h := s.host(); found &^ held {
	case alone:
		pcs, inner = h.traceAlone(), h.inner
	case frozen:
		size := uintptr(s.image.size)
		buffer := onHeap(size / word)
		lo := uintptr(unsafe.Pointer(&buffer[0]))
		pcs = walk(s.image.unpack(lo), lo+size)
		runtime.KeepAlive(buffer)
		_, inner = s.rare()
	default:
		pcs, inner = walk(h.context.G.Registers(), h.top()), h.inner
	}
	if inner != nil {
		return append(inner.Callers(), pcs...)
	}
	return pcs
}

// onHeap returns memory that will not move.
//
//go:noinline
func onHeap(words uintptr) []uintptr { return make([]uintptr, words) }

func walk(r goruntime.Registers, top uintptr) (pcs []uintptr) {
	for ; r.SP < top; r = arch.Unwind(r) {
		pcs = append(pcs, r.PC)
	}
	return pcs
}

// Frames resolves what Callers returned, and leaves out the engine's own frames.
func Frames(pcs []uintptr) (frames []runtime.Frame) {
	if len(pcs) == 0 {
		return nil
	}
	const module = "github.com/weft/weft/"
	engine := []string{"runtime.", module + "arch.", module + "stack.", module + "carrier.", module + "internal/"}
	for all, more := runtime.CallersFrames(pcs), true; more; {
		var f runtime.Frame
		f, more = all.Next()
		if !slices.ContainsFunc(engine, func(prefix string) bool { return strings.HasPrefix(f.Function, prefix) }) {
			frames = append(frames, f)
		}
	}
	return frames
}
