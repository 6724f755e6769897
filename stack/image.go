package stack

import (
	"math/bits"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/weft/weft/arch"
	"github.com/weft/weft/internal/goruntime"
)

// Stacks that stopped in the same chain of calls are mostly the same words. So a
// frozen stack is a template, which many share, and an image, which holds only the
// words that differ from it. Neither holds a pointer that the collector can see:
// Stack.roots keeps alive the template and all that the stack pointed to.

const word = goruntime.WordSize

// A template is followed by a stack's words, and then by the offsets of those that
// point into it. Those words, and the saved frame pointers, are relative to the
// stack's lowest address. A template never changes.
type template struct {
	pc     uintptr
	size   uint32 // of the stack, in bytes
	bp     uint32
	inward uint32
	_      uint32
}

func (t *template) wordList() []uintptr { return after[uintptr](t, 0, uintptr(t.size)/word) }

func (t *template) inwardList() []uint32 { return after[uint32](t, uintptr(t.size), uintptr(t.inward)) }

// An image is followed by its links. If it has patches, then come a bit for each of
// the stack's words, and the words whose bits are set.
type image struct {
	template      uintptr
	size          uint32
	roots, links  uint32
	patches       uint16
	fipsIndicator uint8
	flags         uint8
}

// The flags of an image.
const (
	panicsOnFault = 1 << iota
	hasRare       // the roots end with the pprof labels and the inner stack

	thawsShift, mostThaws = 2, 3 // these two fields take the rest
	sweepShift, sweepMask = 4, 15
)

// noteFreeze records the time, in sweeps, and the quick thaws so far.
func (z *image) noteFreeze(quickThaws uint8) {
	z.flags |= quickThaws<<thawsShift | uint8(sweeper.sweeps)<<sweepShift
}

// quickThaws returns how many thaws in a row, counting one now, have come within a
// sweep or two of their freezes.
func (z *image) quickThaws() uint8 {
	if (uint8(sweeper.sweeps)-z.flags>>sweepShift)&sweepMask > 1 {
		return 0
	}
	return min(z.flags>>thawsShift&mostThaws+1, mostThaws)
}

func (z *image) maskWords() uintptr {
	if z.patches == 0 {
		return 0
	}
	return (uintptr(z.size)/word + bits.UintSize - 1) / bits.UintSize
}

func (z *image) linkBytes() uintptr { return uintptr(z.links) * unsafe.Sizeof(link{}) }

// words returns the size of z with all that follows it.
func (z *image) words() uintptr {
	return (unsafe.Sizeof(*z)+z.linkBytes())/word + z.maskWords() + uintptr(z.patches)
}

func (z *image) linkList() []link { return after[link](z, 0, uintptr(z.links)) }

func (z *image) patchList() (mask, words []uintptr) {
	all := after[uintptr](z, z.linkBytes(), z.maskWords()+uintptr(z.patches))
	return all[:z.maskWords()], all[z.maskWords():]
}

// after returns the n Ts that begin skip bytes after head.
func after[T, Head any](head *Head, skip, n uintptr) []T {
	return view[T](uintptr(unsafe.Pointer(head))+unsafe.Sizeof(*head)+skip, n)
}

// view never makes a pointer to an empty list, which could lie past its object.
func view[T any](address, n uintptr) []T {
	if n == 0 {
		return nil
	}
	return unsafe.Slice(goruntime.At[T](address), n)
}

// allocate returns a T at the head of that many words, which the collector does not scan.
func allocate[T any](words uintptr) *T {
	return (*T)(unsafe.Pointer(unsafe.SliceData(onHeap(words))))
}

const (
	largestShared = 8 << 10
	templateBits  = 9
	// A template that is atypical of its stacks makes all their images larger, so
	// after this many freezes each host offers a new one.
	freezesPerTemplate = 128
)

var recentTemplates [1 << templateBits]atomic.Pointer[template]

// forgetTemplates lets go of the templates that no frozen stack uses.
func forgetTemplates() {
	for i := range recentTemplates {
		recentTemplates[i].Store(nil)
	}
}

// pack returns the template for the stack that c has scanned, which is stopped at r,
// and leaves the differences from it in c.mask and c.patches.
func (c *scan) pack(r goruntime.Registers, mayShare bool) *template {
	c.mask, c.patches = c.mask[:0], c.patches[:0]
	head := template{pc: r.PC, size: uint32(c.size), bp: uint32(r.BP - c.lo), inward: uint32(len(c.inward))}
	recent := &recentTemplates[c.path>>(64-templateBits)]
	if t := recent.Load(); mayShare && t != nil && *t == head && slices.Equal(t.inwardList(), c.inward) && c.differ(r, t) {
		return t
	}
	t := allocate[template]((unsafe.Sizeof(head) + c.size + 4*uintptr(len(c.inward)) + word - 1) / word)
	*t = head
	c.copyRelative(t.wordList(), r)
	copy(t.inwardList(), c.inward)
	if c.size <= largestShared {
		recent.Store(t)
	}
	return t
}

func (c *scan) copyRelative(to []uintptr, r goruntime.Registers) {
	copy(to, view[uintptr](c.lo, c.size/word))
	for _, off := range c.inward {
		to[uintptr(off)/word] = load(c.lo+uintptr(off)) - c.lo
	}
	for bp := r.BP; load(bp) != 0; bp = load(bp) {
		to[(bp-c.lo)/word] = load(bp) - c.lo
	}
}

// differ compares the stack with t, and reports whether t is worth sharing.
func (c *scan) differ(r goruntime.Registers, t *template) bool {
	theirs := t.wordList()
	ours := slices.Grow(c.patches, len(theirs))[:len(theirs)]
	c.copyRelative(ours, r)
	n := 0
	for base := 0; base < len(ours); base += bits.UintSize {
		mask := mismatches(ours[base:min(base+bits.UintSize, len(ours))], theirs[base:])
		c.mask = append(c.mask, mask)
		for ; mask != 0; mask &= mask - 1 {
			ours[n] = ours[base+bits.TrailingZeros(uint(mask))]
			n++
		}
	}
	worthIt := n+len(c.mask) < len(ours)
	if c.patches = ours[:n]; !worthIt {
		c.patches = ours[:0]
	}
	return worthIt
}

// mismatches has a bit for each word of a that b does not have. It has no branch to mispredict.
func mismatches(a, b []uintptr) (mask uintptr) {
	b = b[:len(a)]
	for i := len(a) - 1; i >= 0; i-- {
		var bit uintptr
		if a[i] != b[i] {
			bit = 1
		}
		mask = 2*mask + bit
	}
	return mask
}

// unpack rebuilds the stack at lo, and returns its registers.
func (z *image) unpack(lo uintptr) goruntime.Registers {
	t := goruntime.At[template](z.template)
	stack := view[uintptr](lo, uintptr(z.size)/word)
	copy(stack, t.wordList())
	masks, patches := z.patchList()
	next := 0
	for i, mask := range masks {
		for ; mask != 0; mask &= mask - 1 {
			stack[i*bits.UintSize+bits.TrailingZeros(uint(mask))] = patches[next]
			next++
		}
	}
	for _, off := range t.inwardList() {
		if p := &stack[uintptr(off)/word]; *p < uintptr(z.size) { // an offset may be listed twice
			*p += lo
		}
	}
	r := goruntime.Registers{SP: lo - arch.Bottom(0), PC: t.pc, BP: lo + uintptr(t.bp)}
	for saved := goruntime.At[uintptr](r.BP); *saved != 0; saved = goruntime.At[uintptr](*saved) {
		*saved += lo
	}
	return r
}
