package stack

import (
	"runtime"
	"unsafe"

	"github.com/weft/weft/arch"
	"github.com/weft/weft/internal/goruntime"
)

// A spare is the memory of the last stack that was thawed onto a host. The next to
// be frozen there is often the same size.
type spare struct {
	image *image
	roots unsafe.Pointer
}

const largestSpare = 512 // words

func (sp *spare) take(head *image) (z *image, roots []unsafe.Pointer) {
	old := *sp
	*sp = spare{}
	if old.image != nil && old.image.roots == head.roots {
		roots = unsafe.Slice((*unsafe.Pointer)(old.roots), head.roots)
	} else {
		roots = make([]unsafe.Pointer, head.roots)
	}
	if z = old.image; z == nil || z.words() != head.words() {
		z = allocate[image](head.words())
	}
	*z = *head
	return z, roots
}

// Freeze moves s to the heap if it is suspended, and reports whether it is there.
func (s *Stack) Freeze() bool {
	found, ok := s.take(moving, 0)
	if !ok {
		return false
	}
	if resting := found &^ held; resting == suspended || resting == stale {
		h := s.host()
		inner := h.inner
		if s.freeze(found) {
			h.release()
			sweeper.wake()
			return inner == nil || inner.Freeze()
		}
	}
	s.publish(found)
	return found&^held == frozen
}

// freeze moves s, which the caller has taken from the state found, to the heap,
// and leaves its host empty. Where the stack cannot move it changes nothing, and
// reports false.
func (s *Stack) freeze(found uint32) bool {
	h := s.host()
	g := h.context.G
	if g.Unwinding() || g.Special() || goruntime.MayHaveRegions() {
		return false
	}
	c := scans.Get().(*scan)
	c.kept = [2]uintptr{uintptr(unsafe.Pointer(s)), *(*uintptr)(unsafe.Pointer(&s.Body))}
	if !c.run(h) {
		scans.Put(c)
		return false
	}

	t := c.pack(g.Registers(), h.tally.freezes%freezesPerTemplate != freezesPerTemplate-1)
	c.roots = append(c.roots, uintptr(unsafe.Pointer(t)))
	attributes := g.Attributes()
	head := image{
		template: uintptr(unsafe.Pointer(t)), size: uint32(c.size), links: uint32(len(c.outside)),
		patches: uint16(len(c.patches)), fipsIndicator: attributes.FIPSIndicator,
	}
	head.noteFreeze(h.quickThaws)
	if attributes.PanicOnFault {
		head.flags |= panicsOnFault
	}
	if attributes.Labels != nil || h.inner != nil {
		head.flags |= hasRare
		c.roots = append(c.roots, uintptr(attributes.Labels), uintptr(unsafe.Pointer(h.inner)))
	}
	head.roots = uint32(len(c.roots))
	z, roots := h.spare.take(&head)
	mask, patches := z.patchList()
	copy(mask, c.mask)
	copy(patches, c.patches)
	copy(z.linkList(), c.outside)
	for i, p := range c.roots {
		roots[i] = unsafe.Pointer(goruntime.At[byte](p)) // a typed store, for the write barrier
	}
	runtime.KeepAlive(t)
	s.image, s.roots = z, unsafe.Pointer(unsafe.SliceData(roots))
	h.tally.froze(s)

	hold := g.Hold()
	for _, l := range c.outside {
		if l.address != 0 {
			*goruntime.At[uintptr](l.address) = 0 // the stack that it points into may be freed
		}
	}
	h.restartHeld(goruntime.CodeOf(exit))
	hold.Release()
	scans.Put(c)

	s.handle.Context, h.inner = nil, nil
	h.unbind()
	s.watchForDrop()
	s.publish(frozen | found&held)
	return true
}

// rare returns the pprof labels and the inner stack of the frozen s.
func (s *Stack) rare() (labels unsafe.Pointer, inner *Stack) {
	if s.image.flags&hasRare == 0 {
		return nil, nil
	}
	last := unsafe.Slice((*unsafe.Pointer)(s.roots), s.image.roots)[s.image.roots-2:]
	return last[0], (*Stack)(last[1])
}

// thaw moves the frozen s onto h.
func (s *Stack) thaw(h *Host) {
	h.tally.thawed(s)
	z, g := s.image, h.context.G
	size := uintptr(z.size)
	if need := size - arch.Outermost.SP; !g.Bounds().Holds(need) {
		h.restart(goruntime.CodeOf(exit))
		g.Grow(need)
	}
	labels, inner := s.rare()
	g.SetAttributes(goruntime.Attributes{Labels: labels, PanicOnFault: z.flags&panicsOnFault != 0, FIPSIndicator: z.fipsIndicator})
	h.inner, h.quickThaws = inner, z.quickThaws()

	hold := g.Hold()
	lo := h.top() - size
	g.Restart(z.unpack(lo))
	for _, l := range z.linkList() {
		if l.value < size {
			l.value += lo
		}
		if l.address == 0 {
			l.address = g.Defers()
		}
		*goruntime.At[uintptr](l.address) = l.value
	}
	hold.Release()

	// The write barrier shades the roots, since this stack may be scanned already.
	clear(unsafe.Slice((*unsafe.Pointer)(s.roots), z.roots))
	if z.words()+uintptr(z.roots) <= largestSpare {
		h.spare = spare{z, s.roots}
	}
	s.image, s.roots = nil, nil
}
