package stack

import (
	"sync"
	"sync/atomic"

	"github.com/weft/weft/arch"
	"github.com/weft/weft/internal/goruntime"
)

// A shape is the stack map of every frame that is stopped at pc.
type shape struct {
	pc uintptr
	goruntime.StackMap
	movable bool
}

var (
	recentShapes [1 << shapeBits]atomic.Pointer[shape]
	allShapes    sync.Map // pc -> *shape, so that a collision costs little
)

const (
	shapeBits   = 12
	goldenRatio = 0x9e3779b97f4a7c15 // a multiplier that hashes well
)

func shapeOf(r goruntime.Registers, callerSP uintptr) *shape {
	recent := &recentShapes[uint64(r.PC)*goldenRatio>>(64-shapeBits)]
	if s := recent.Load(); s != nil && s.pc == r.PC {
		return s
	}
	known, ok := allShapes.Load(r.PC)
	if !ok {
		s := &shape{pc: r.PC}
		s.StackMap, s.movable = arch.Frame(r, callerSP).StackMap()
		known, _ = allShapes.LoadOrStore(r.PC, s)
	}
	recent.Store(known.(*shape))
	return known.(*shape)
}

// A scan finds the live pointers of a suspended stack, as the collector would.
type scan struct {
	lo, size uintptr
	kept     [2]uintptr // objects that the Stack keeps alive anyway

	pending []uintptr      // live pointers into the stack, whose targets are yet to be marked
	objects []placedObject // in address order

	roots   []uintptr // pointers out of the stack
	inward  []uint32  // offsets of the stack's words that point into it
	outside []link    // words elsewhere that point into it
	path    uint64    // a hash of the return addresses

	last          trail
	mask, patches []uintptr // see pack
}

// A trail is the course that a scan took. Which words are live pointers depends only
// on the calls and on the pointers into the stack, so a stack that has the same of
// both needs no stack map. Most stacks that are frozen in a row do.
type trail struct {
	whole   bool      // nothing else bore on it
	calls   []uintptr // each frame's pc
	targets []uintptr // of scan.inward, relative
	outward []uint32  // offsets of the other live pointers
}

type placedObject struct {
	frame uintptr
	*goruntime.StackObject
	live bool
}

// A link is a word of a heap defer record, or with address 0 the head of the list.
// A value that points into the stack is relative, and so below any heap address.
type link struct{ address, value uintptr }

var scans = sync.Pool{New: func() any { return new(scan) }}

func (c *scan) contains(p uintptr) bool { return p-c.lo < c.size }

// run scans the stack of h, and reports false if it cannot move.
func (c *scan) run(h *Host) bool {
	g := h.context.G
	r, top := g.Registers(), h.top()
	defers := load(g.Defers())
	c.lo = arch.Bottom(r.SP)
	if c.last.whole && defers == 0 && c.size == top-c.lo && c.retrace(r) {
		return true
	}
	c.size, c.path = top-c.lo, 0
	c.pending, c.objects = c.pending[:0], c.objects[:0]
	c.roots, c.inward, c.outside = c.roots[:0], c.inward[:0], c.outside[:0]
	c.last = trail{false, c.last.calls[:0], c.last.targets[:0], c.last.outward[:0]}
	for r.SP < top {
		caller := arch.Unwind(r)
		s := shapeOf(r, caller.SP)
		if !s.movable {
			return false
		}
		c.path = (c.path ^ uint64(r.PC)) * goldenRatio
		c.last.calls = append(c.last.calls, r.PC)
		c.follow(r.SP, s.Pointers)
		for i := range s.Objects {
			c.objects = append(c.objects, placedObject{r.SP, &s.Objects[i], false})
		}
		r = caller
	}
	if defers != 0 {
		c.scanDefers(defers)
	}
	for len(c.pending) > 0 {
		last := len(c.pending) - 1
		p := c.pending[last]
		c.pending = c.pending[:last]
		c.reach(p)
	}
	c.last.whole = defers == 0
	return true
}

// retrace finds the roots along the last trail, and reports false if that does not fit.
func (c *scan) retrace(r goruntime.Registers) bool {
	for _, pc := range c.last.calls {
		if r.PC != pc {
			return false
		}
		r = arch.Unwind(r)
	}
	for i, off := range c.inward {
		if load(c.lo+uintptr(off))-c.lo != c.last.targets[i] {
			return false
		}
	}
	c.roots = c.roots[:0]
	for _, off := range c.last.outward {
		p := load(c.lo + uintptr(off))
		if c.contains(p) {
			return false
		}
		c.pointsOutward(p)
	}
	return true
}

func load(address uintptr) uintptr { return *goruntime.At[uintptr](address) }

// follow visits the live pointers at these offsets in a frame.
func (c *scan) follow(frame uintptr, offsets []uint32) {
	for _, off := range offsets {
		c.visit(frame + uintptr(off))
	}
}

func (c *scan) visit(address uintptr) {
	if p := load(address); c.contains(p) {
		c.pointsInward(address)
		c.pending = append(c.pending, p)
		c.last.targets = append(c.last.targets, p-c.lo)
	} else {
		c.pointsOutward(p)
		c.last.outward = append(c.last.outward, uint32(address-c.lo))
	}
}

func (c *scan) pointsOutward(p uintptr) {
	if p != 0 && p != c.kept[0] && p != c.kept[1] && (len(c.roots) == 0 || c.roots[len(c.roots)-1] != p) {
		c.roots = append(c.roots, p)
	}
}

func (c *scan) pointsInward(address uintptr) {
	if c.contains(address) {
		c.inward = append(c.inward, uint32(address-c.lo))
	} else {
		c.outside = append(c.outside, link{address, load(address) - c.lo})
	}
}

// reach marks the stack object that p points into, if any, as live.
func (c *scan) reach(p uintptr) {
	lo, hi := 0, len(c.objects)
	for lo < hi {
		mid := int(uint(lo+hi) / 2)
		if o := &c.objects[mid]; o.frame+uintptr(o.Off) <= p {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	if lo == 0 {
		return
	}
	if o := &c.objects[lo-1]; !o.live && p-o.frame-uintptr(o.Off) < uintptr(o.Size) {
		o.live = true
		c.follow(o.frame, o.Pointers)
	}
}

// scanDefers visits the defer records, which no stack map covers.
func (c *scan) scanDefers(head uintptr) {
	if c.contains(head) {
		c.outside = append(c.outside, link{0, head - c.lo})
	} else {
		c.outside = append(c.outside, link{0, head})
	}
	for d := goruntime.Defer(head); d != 0; {
		if d.OnHeap() {
			c.roots = append(c.roots, uintptr(d))
		}
		sp, fn, next := d.Fields()
		c.pointsInward(sp)
		c.visit(fn)
		if c.contains(load(next)) {
			c.pointsInward(next)
		}
		d = goruntime.Defer(load(next))
	}
}
