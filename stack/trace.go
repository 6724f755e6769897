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
	var t Trace
	if found, ok := s.takeToRead(); ok {
		t.add(s, found)
		s.publish(found)
	}
	return t.PCs
}

// A Trace is a reading of a suspended stack. Using one again saves its memory.
type Trace struct {
	PCs         []uintptr      // as from Callers
	Labels      unsafe.Pointer // pprof's
	FrozenBytes int64          // 0 if it is resident

	scratch []uintptr
}

// Read reads s if it is resident or frozen, and reports whether it was. If so it
// calls atRest, which must be brief, while s cannot run.
func (t *Trace) Read(s *Stack, atRest func()) bool {
	if s.state()&^held == alone { // its goroutine may be in a synctest bubble, where we cannot ask it
		return false
	}
	found, ok := s.takeToRead()
	if ok {
		t.PCs = t.PCs[:0]
		t.add(s, found)
		atRest()
		s.publish(found)
	}
	return ok
}

func (s *Stack) takeToRead() (found uint32, ok bool) {
	// A thread's unstarted stack is claimed without an atomic operation.
	if !s.Started() {
		return 0, false
	}
	return s.take(moving, 0)
}

// add appends the frames of s, which was taken from the state found.
func (t *Trace) add(s *Stack, found uint32) {
	switch h := s.host(); found &^ held {
	case alone:
		t.addInner(h.inner)
		t.PCs = append(t.PCs, h.traceAlone()...)
	case frozen:
		labels, inner := s.rare()
		t.addInner(inner)
		size := uintptr(s.image.size)
		if uintptr(len(t.scratch)) < size/word {
			t.scratch = onHeap(size / word)
		}
		lo := uintptr(unsafe.Pointer(&t.scratch[0]))
		t.walk(s.image.unpack(lo), lo+size)
		t.Labels, t.FrozenBytes = labels, s.frozenBytes()
	default:
		t.addInner(h.inner)
		t.walk(h.context.G.Registers(), h.top())
		t.Labels, t.FrozenBytes = h.context.G.Labels(), 0
	}
}

func (t *Trace) addInner(inner *Stack) {
	if inner == nil {
		return
	}
	if found, ok := inner.takeToRead(); ok {
		t.add(inner, found)
		inner.publish(found)
	}
}

// Goroutine returns the goroutine that s is on, or 0. It may be out of date.
//
//go:norace
func (s *Stack) Goroutine() goruntime.G {
	if c := s.handle.Context; c != nil {
		return c.G
	}
	return 0
}

// onHeap returns memory that will not move.
//
//go:noinline
func onHeap(words uintptr) []uintptr { return make([]uintptr, words) }

func (t *Trace) walk(r goruntime.Registers, top uintptr) {
	for ; r.SP < top; r = arch.Unwind(r) {
		t.PCs = append(t.PCs, r.PC)
	}
}

// Frames resolves what Callers returned, and leaves out the engine's own frames.
func Frames(pcs []uintptr) (frames []runtime.Frame) {
	if len(pcs) == 0 {
		return nil
	}
	for all, more := runtime.CallersFrames(pcs), true; more; {
		var f runtime.Frame
		f, more = all.Next()
		if !InEngine(f.Function) {
			frames = append(frames, f)
		}
	}
	return frames
}

// InEngine reports whether a function is the runtime's or the engine's, and so of no
// interest to the reader of a trace.
func InEngine(function string) bool {
	rest, ours := strings.CutPrefix(function, "github.com/weft/weft/")
	if !ours {
		return strings.HasPrefix(function, "runtime.")
	}
	engine := []string{"arch.", "stack.", "carrier.", "park.", "internal/"}
	return slices.ContainsFunc(engine, func(prefix string) bool { return strings.HasPrefix(rest, prefix) })
}
