package stack

import (
	"unsafe"

	"github.com/weft/weft/arch"
	"github.com/weft/weft/internal/goruntime"
)

const word = goruntime.WordSize

// An image is the head of a frozen stack. The collector does not look inside it:
// the pointers are kept alive by Stack.roots. After the head come the stack's
// bytes, then the links, then the offsets of the words that point inward.
type image struct {
	pc, lo               uintptr // lo is where the stack was
	size, bp             uint32  // bp is relative to lo
	roots, inward, links uint32
	panicOnFault         bool
	fipsIndicator        uint8
	hasRare              bool // the roots end with the pprof labels and the inner stack
}

func (z *image) frames() uintptr { return uintptr(unsafe.Pointer(z)) + unsafe.Sizeof(*z) }

func (z *image) words() uintptr {
	bytes := unsafe.Sizeof(*z) + uintptr(z.size) + uintptr(z.links)*unsafe.Sizeof(link{}) + uintptr(z.inward)*4
	return (bytes + word - 1) / word
}

func (z *image) linkList() []link {
	return view[link](z.frames()+uintptr(z.size), uintptr(z.links))
}

func (z *image) inwardList() []uint32 {
	return view[uint32](z.frames()+uintptr(z.size)+uintptr(z.links)*unsafe.Sizeof(link{}), uintptr(z.inward))
}

// view never makes a pointer to an empty list, which could lie past its object.
func view[T any](address, n uintptr) []T {
	if n == 0 {
		return nil
	}
	return unsafe.Slice(goruntime.At[T](address), n)
}

// A spare is the memory of the last stack that was thawed onto a host. The next to
// be frozen there is often the same size.
type spare struct {
	image *image
	roots unsafe.Pointer
}

const largestSpare = 4 << 10

func (sp *spare) take(head *image) (z *image, roots []unsafe.Pointer) {
	old := *sp
	*sp = spare{}
	if old.image != nil && old.image.roots == head.roots {
		roots = unsafe.Slice((*unsafe.Pointer)(old.roots), head.roots)
	} else if head.roots > 0 {
		roots = make([]unsafe.Pointer, head.roots)
	}
	if z = old.image; z == nil || z.words() != head.words() {
		z = (*image)(unsafe.Pointer(unsafe.SliceData(make([]uintptr, head.words()))))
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
	if g.Unwinding() || g.Special() {
		return false
	}
	c := scans.Get().(*scan)
	defer scans.Put(c)
	c.kept = [2]uintptr{uintptr(unsafe.Pointer(s)), *(*uintptr)(unsafe.Pointer(&s.Body))}
	if !c.run(h) {
		return false
	}

	r, attributes := g.Registers(), g.Attributes()
	hasRare := attributes.Labels != nil || h.inner != nil
	if hasRare {
		c.roots = append(c.roots, uintptr(attributes.Labels), uintptr(unsafe.Pointer(h.inner)))
	}
	z, roots := h.spare.take(&image{
		pc: r.PC, lo: c.lo, size: uint32(c.size), bp: uint32(r.BP - c.lo),
		roots: uint32(len(c.roots)), inward: uint32(len(c.inward)), links: uint32(len(c.outside)),
		panicOnFault: attributes.PanicOnFault, fipsIndicator: attributes.FIPSIndicator, hasRare: hasRare,
	})
	copy(view[byte](z.frames(), c.size), view[byte](c.lo, c.size))
	copy(z.linkList(), c.outside)
	copy(z.inwardList(), c.inward)
	for i, p := range c.roots {
		roots[i] = unsafe.Pointer(goruntime.At[byte](p)) // a typed store, for the write barrier
	}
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

	s.handle.Context, h.inner = nil, nil
	h.unbind()
	s.watchForDrop()
	s.publish(frozen | found&held)
	return true
}

// unpack copies the frames to lo and mends the pointers among them.
func (z *image) unpack(lo uintptr) goruntime.Registers {
	from, size, delta := z.frames(), uintptr(z.size), lo-z.lo
	copy(view[byte](lo, size), view[byte](from, size))
	for _, off := range z.inwardList() {
		*goruntime.At[uintptr](lo + uintptr(off)) = load(from+uintptr(off)) + delta // an offset may be listed twice
	}
	r := goruntime.Registers{SP: lo - arch.Bottom(0), PC: z.pc, BP: lo + uintptr(z.bp)}
	for saved := goruntime.At[uintptr](r.BP); *saved != 0; saved = goruntime.At[uintptr](*saved) {
		*saved += delta
	}
	return r
}

// rare returns the pprof labels and the inner stack of the frozen s.
func (s *Stack) rare() (labels unsafe.Pointer, inner *Stack) {
	if !s.image.hasRare {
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
	if need, b := size-outermost.SP, g.Bounds(); !b.Holds(need) {
		h.restart(goruntime.CodeOf(exit))
		g.Grow(need)
	}
	labels, inner := s.rare()
	g.SetAttributes(goruntime.Attributes{Labels: labels, PanicOnFault: z.panicOnFault, FIPSIndicator: z.fipsIndicator})
	h.inner = inner

	hold := g.Hold()
	lo := h.top() - size
	g.Restart(z.unpack(lo))
	for _, l := range z.linkList() {
		if l.value-z.lo < size {
			l.value += lo - z.lo
		}
		if l.address == 0 {
			l.address = g.Defers()
		}
		*goruntime.At[uintptr](l.address) = l.value
	}
	hold.Release()

	// The write barrier shades the roots, since this stack may be scanned already.
	clear(unsafe.Slice((*unsafe.Pointer)(s.roots), z.roots))
	if size <= largestSpare {
		h.spare = spare{z, s.roots}
	}
	s.image, s.roots = nil, nil
}
