package stack

import (
	"fmt"
	"unsafe"

	"github.com/weft/weft/arch"
	"github.com/weft/weft/internal/goruntime"
)

// Nested stacks suspend from the inside out: each leaves to its parent, and asks
// it to carry on. So each is suspended at a call like any other, and can be frozen
// by itself.

// A departure is what a child leaves for its parent to do.
type departure struct {
	handle *arch.Handle
	state  uint32 // to publish in handle, now that the child has stopped
	then   func()
}

// An order is what a stack is resumed for.
type order uint8

const (
	resume order = iota
	unwind
	report // only to a stack with its own goroutine: record a trace
)

// enter runs the claimed and settled s. The caller must then call receive.
func (s *Stack) enter(parent *Host, o order) {
	h := s.host()
	if !h.pooled {
		h.enterAlone(s, parent, o)
		return
	}
	if o == unwind {
		h.inject(unwindHere)
	}
	parent.attending = true
	arch.Enter(&s.handle)
	parent.attending = false
}

// depart suspends the caller, whose host is h, and has its parent publish state
// and call then. If state is held, the parent resumes the caller after that.
func (h *Host) depart(state uint32, then func()) {
	if !h.pooled {
		h.departAlone(alone|state&held, then)
		return
	}
	parent := h.Parent()
	parent.arrival = departure{h.context.Handle, state, then}
	if !parent.attending { // it is in Resume, which checks nothing on the way out
		parent.inject(receiveHere)
	}
	arch.Switch(parent.context.G)
}

func receiveHere() { Here().receive() }

// receive does what the child that has just left asked for.
func (h *Host) receive() {
	for h.arrival.handle != nil {
		d := h.arrival
		h.arrival = departure{}
		arch.StoreRelease(&d.handle.State, d.state)
		if d.state&held == 0 {
			if d.then != nil {
				d.then()
			}
			return
		}
		child := stackOf(d.handle)
		h.inner = child
		d.then()
		h = Here()
		h.inner = nil
		found, _ := child.take(running, 0)
		child.settle(found, h)
		child.enter(h, resume)
	}
}

// Escape suspends the stacks that the caller runs inside up to, but not including,
// the one on target. It calls fn there, which may suspend too, and resumes them.
func Escape(target *Host, fn func()) {
	if h := Here(); h == target {
		fn()
	} else {
		h.depart(suspended|held, func() { Escape(target, fn) })
	}
}

func suspendSlowly(kind *Kind) {
	if kind == nil {
		panic("coro: Yield with a nil scope")
	}
	h := Here()
	target := h
	var flags uint32
	for ; target.context.Scope != unsafe.Pointer(kind); target = target.Parent() {
		if target.Thread != nil || target.context.Scope == nil {
			panic(fmt.Sprintf("coro: Yield outside any continuation of scope %q", kind.Name))
		}
		flags |= target.context.Handle.Pins
	}
	if (flags|target.context.Handle.Pins)&closing != 0 {
		return
	}
	switch reason := h.PinnedInside(target); {
	case reason != NotPinned:
		kind.OnPinned(reason)
	case target == h:
		h.depart(suspended, nil)
	default:
		Escape(target, func() { Here().depart(suspended, nil) })
	}
}

// A PinReason says why a stack cannot be suspended.
type PinReason uint8

// The reasons for a pin.
const (
	NotPinned    PinReason = iota
	PinnedByCall           // between Pin and Unpin
	NativeFrame            // in a callback from C
	LockedThread           // under runtime.LockOSThread
)

func (r PinReason) String() string {
	return [...]string{"not pinned", "Pin", "native frame", "LockOSThread"}[r]
}

// Pin forbids the suspension of the caller, whose host is h, until Unpin.
func (h *Host) Pin() { h.context.Handle.Pins++ }

// Unpin undoes one Pin, and reports false if there is none.
func (h *Host) Unpin() bool {
	if h.context.Handle.Pins&pinCount == 0 {
		return false
	}
	h.context.Handle.Pins--
	return true
}

// PinnedInside says what keeps the caller, whose host is h, from suspending the
// stack on target.
func (h *Host) PinnedInside(target *Host) PinReason {
	var ties, allowed goruntime.Ties
	if h.pooled {
		ties, allowed = h.context.G.Ties(), target.context.Ties
	}
	if ties.CFrames() > allowed.CFrames() {
		return NativeFrame
	}
	for ; h.context.Handle.Pins&pinCount == 0; h = h.Parent() {
		if h == target {
			if ties > allowed {
				return LockedThread
			}
			return NotPinned
		}
	}
	return PinnedByCall
}

// Unencumbered reports whether the caller, whose host is h, is a thread's outermost
// stack, and certainly not pinned.
func (h *Host) Unencumbered() bool {
	return h.Thread != nil && h.context.Handle.Pins&pinCount == 0 && h.context.G.Ties() <= h.context.Ties
}
