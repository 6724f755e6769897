package stack

import (
	"cmp"
	"os"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/arch"
	"github.com/weft/weft/internal/config"
	"github.com/weft/weft/internal/goruntime"
)

// A mapping is a reservation so large that the runtime reports an overflow rather
// than move it. Go's own prologue check is therefore its guard, and it grows in
// place as pages are touched.
type mapping struct {
	bounds   goruntime.Bounds
	original goruntime.Bounds // its host's first stack, kept for retirement
}

const (
	headroom     = 64 << 10 // above UngrowableSize, for staggering
	reservation  = goruntime.UngrowableSize + headroom
	mostMappings = 16384    // an eighth of a 47-bit address space
	keptBelow    = 16 << 10 // bytes below the stack pointer that trim leaves resident
)

var mappings struct {
	sync.Mutex
	unused []*mapping // emptied, and never unmapped: some emulators do not get that memory back
	made   int
	inUse  atomic.Int32
	limit  atomic.Int32 // negative once the system has refused one
}

// mappingsUsable reports false if a mapped stack would ignore debug.SetMaxStack.
func mappingsUsable() bool { return goruntime.DefaultStackLimit() }

// newMapping returns nil if none can be had, or if the limit is reached and the
// mapping is not required.
func newMapping(required bool) *mapping {
	m := &mappings
	if m.limit.Load() == 0 {
		m.limit.CompareAndSwap(0, int32(cmp.Or(config.Get().MappedStacks, max(16, 4*runtime.GOMAXPROCS(0)))))
	}
	if !required && m.inUse.Load() >= m.limit.Load() {
		return nil
	}
	m.Lock()
	defer m.Unlock()
	if last := len(m.unused) - 1; last >= 0 {
		reused := m.unused[last]
		m.unused = m.unused[:last]
		m.inUse.Add(1)
		return reused
	}
	if m.made == mostMappings {
		return nil
	}
	base, ok := reserve(reservation)
	if !ok {
		m.limit.Store(-1)
		return nil
	}
	m.made++
	m.inUse.Add(1)
	return &mapping{bounds: goruntime.Bounds{Lo: base, Hi: base + reservation - arch.Stagger(m.made)}}
}

func (m *mapping) release() {
	discard(m.bounds.Lo, reservation)
	mappings.Lock()
	defer mappings.Unlock()
	mappings.unused = append(mappings.unused, m)
	mappings.inUse.Add(-1)
}

// trim gives back the pages of the unused part of a mapping.
func trim(unused goruntime.Bounds) {
	if end := (unused.Hi - keptBelow) &^ uintptr(os.Getpagesize()-1); end > unused.Lo {
		discard(unused.Lo, end-unused.Lo)
	}
}

// trim gives back the pages below the frames of the suspended h.
func (h *Host) trim() {
	if h.mapping != nil {
		trim(goruntime.Bounds{Lo: h.mapping.bounds.Lo, Hi: h.context.G.Registers().SP})
	}
}
