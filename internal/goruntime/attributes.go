package goruntime

import "unsafe"

// Attributes are the parts of a g that belong to the code running on it, and so
// must follow a continuation from host to host.
type Attributes struct {
	Labels        unsafe.Pointer // pprof's
	PanicOnFault  bool
	FIPSIndicator uint8
}

func (g G) pointer(off uintptr) *unsafe.Pointer { return At[unsafe.Pointer](uintptr(g) + off) }

// Labels returns g's pprof labels.
func (g G) Labels() unsafe.Pointer { return *g.pointer(offset.labels) }

// Attributes returns g's attributes.
func (g G) Attributes() Attributes {
	return Attributes{g.Labels(), *g.flag(offset.panicOnFault), *At[uint8](uintptr(g) + offset.fipsIndicator)}
}

// SetAttributes replaces g's attributes.
func (g G) SetAttributes(a Attributes) {
	*g.pointer(offset.labels) = a.Labels
	*g.flag(offset.panicOnFault) = a.PanicOnFault
	*At[uint8](uintptr(g) + offset.fipsIndicator) = a.FIPSIndicator
}

// Special reports whether g has state that only the runtime can pass on or move:
// a synctest bubble, or one of the crypto packages' modes.
func (g G) Special() bool {
	return *g.pointer(offset.bubble) != nil || *g.flag(offset.fipsBypass) || *g.flag(offset.ditWanted) ||
		*At[int32](uintptr(g) + offset.secret) != 0
}

// Unattached calls start such that the goroutines and timers it makes inherit
// nothing from the caller. It must not block.
func Unattached(start func()) {
	if !probed.Load() {
		start()
		return
	}
	g := Current()
	labels, bubble := g.pointer(offset.labels), g.pointer(offset.bubble)
	bypass, dit := g.flag(offset.fipsBypass), g.flag(offset.ditWanted)
	oldLabels, oldBubble, oldBypass, oldDIT := *labels, *bubble, *bypass, *dit
	*labels, *bubble, *bypass, *dit = nil, nil, false, false
	start()
	*labels, *bubble, *bypass, *dit = oldLabels, oldBubble, oldBypass, oldDIT
}
