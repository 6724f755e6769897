package stack

import (
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/weft/weft/arch"
	"github.com/weft/weft/internal/goruntime"
	"github.com/weft/weft/internal/shard"
)

// A Host is weft's record of a goroutine: one from the pool that stacks take turns
// on, one that a stack has to itself, or any other that has called weft.
//
// Code that suspends may wake on another host, so it must not keep one across a
// suspension.
type Host struct {
	context arch.Context // first, so that the two convert
	// Thread is the thread whose outermost frames are here, if any.
	Thread *Stack
	// Carrier belongs to package carrier.
	Carrier unsafe.Pointer

	vacancy  arch.Handle // stands in while no stack is here; see pool.go for its states
	mapping  *mapping    // nil if the stack is Go's
	pooled   bool
	crashing bool

	attending bool       // it will look at arrival by itself
	arrival   departure  // left by a child that needs more than a switch
	inner     *Stack     // the child that is suspended along with it
	relay     chan order // these two serve a stack with its own goroutine
	trace     []uintptr

	listed      bool  // in a list of idle hosts, perhaps
	lastVacated *Host // the likeliest host for the next stack that this one starts
	quickThaws  uint8 // of its occupant, in a row
	idleSweeps  uint8
	spare       spare
	tally       tally
	cell        *shard.Cell[Host]
}

var hosts struct {
	roster shard.Roster[Host] // the pooled ones; it keeps them and their stacks alive
	count  atomic.Int64
}

func hostOf(c *arch.Context) *Host { return (*Host)(unsafe.Pointer(c)) }

// Here returns the caller's host.
func Here() *Host { return hostOf(arch.Here()) }

// Pooled returns the host of the caller's thread or goroutine if the caller got
// here from it by switches alone, and otherwise nil. It costs next to nothing.
func Pooled() *Host {
	h := (*Host)(goruntime.CachedLocal())
	for h != nil && h.Thread == nil && h.context.Scope != nil {
		if !h.pooled {
			return nil
		}
		h = h.Parent()
	}
	return h
}

func findOrAdopt() *Host {
	if Fallback() != nil {
		if h := goruntime.Local(); h != nil {
			return (*Host)(h)
		}
	}
	h := new(Host)
	h.adopt()
	return h
}

// adopt makes h the record of the calling goroutine.
func (h *Host) adopt() {
	h.context.G = goruntime.Current()
	if h.context.Handle == nil {
		h.context.Handle = &h.vacancy
	}
	h.context.Handle.Pins |= ownGoroutine
	goruntime.SetLocal(unsafe.Pointer(h))
}

// RunAlone runs the thread s on the calling goroutine, which must be new to weft.
func (s *Stack) RunAlone(main func()) {
	h := &Host{Thread: s}
	h.context.Handle = &s.handle
	h.adopt()
	s.handle.Context = &h.context
	s.publish(running)
	defer goruntime.SetLocal(nil)
	defer s.end()
	main()
}

// G returns h's goroutine.
func (h *Host) G() goruntime.G { return h.context.G }

// Mapped reports whether h's stack is mmapped.
func (h *Host) Mapped() bool { return h.mapping != nil }

// Root returns the host of the thread or plain goroutine that h runs inside.
func (h *Host) Root() *Host {
	for h.Thread == nil && h.context.Scope != nil {
		h = hostOf(h.context.Parent)
	}
	return h
}

// Parent returns the host that resumed h's occupant.
func (h *Host) Parent() *Host { return hostOf(h.context.Parent) }

// Host returns the host of s, or nil if it has none. Unless s is the caller, the
// answer may be out of date.
func (s *Stack) Host() *Host { return s.host() }

func (h *Host) stack() *Stack { return stackOf(h.context.Handle) }

var firstHost sync.Once

func newHost(m *mapping) *Host {
	h := &Host{mapping: m, pooled: true}
	h.context.Handle = &h.vacancy
	h.vacancy.State = running
	firstHost.Do(func() {
		goruntime.TakeOverShrinking(trim, sweeper.wake)
		AfterSweeps(forgetTemplates)
	})
	g := goruntime.NewSuspended(unsafe.Pointer(h))
	h.context.G = g
	learnOutermost.Do(func() { arch.LearnOutermost(g) })
	if m != nil {
		m.original = g.Bounds()
		h.transplant(m.bounds)
	}
	hosts.count.Add(1)
	h.cell, _ = hosts.roster.Add(h)
	return h
}

var learnOutermost sync.Once

// top returns the end of the part of h's stack that belongs to its occupant.
func (h *Host) top() uintptr { return h.context.G.Bounds().Hi + arch.Outermost.SP }

// transplant empties h and gives it another stack.
func (h *Host) transplant(to goruntime.Bounds) {
	g := h.context.G
	hold := g.Hold()
	g.Transplant(to, -arch.Bottom(arch.Outermost.SP))
	h.restartHeld(goruntime.CodeOf(exit))
	hold.Release()
}

// restart empties h, so that it resumes by calling the function at entry.
func (h *Host) restart(entry uintptr) {
	if h.context.G.AtEntry(entry) {
		return
	}
	hold := h.context.G.Hold()
	h.restartHeld(entry)
	hold.Release()
}

func (h *Host) restartHeld(entry uintptr) {
	g := h.context.G
	g.Restart(arch.Call(arch.Outermost.Moved(g.Bounds().Hi), entry))
}

// inject makes the suspended h call fn, a top-level function, when it resumes.
func (h *Host) inject(fn func()) {
	g := h.context.G
	hold := g.Hold()
	g.SetRegisters(arch.Call(g.Registers(), goruntime.CodeOf(fn)))
	hold.Release()
}

// exit ends a host's goroutine, by returning.
func exit() {}

// retire ends the idle host h.
func (h *Host) retire() {
	if m := h.mapping; m != nil {
		h.transplant(m.original) // the runtime will free it
		m.release()
	}
	h.restart(goruntime.CodeOf(exit))
	h.forget()
	h.lastVacated, h.Carrier, h.spare = nil, nil, spare{} // stale hints may keep h alive
	h.context.Scope, h.context.Parent = nil, nil          // a scope lies inside its coroutine
	h.context.G.CacheLocal(nil)
	h.context.G.Ready()
}

func (h *Host) forget() {
	h.tally.retire()
	h.cell.Vacate()
	hosts.count.Add(-1)
}

// bind makes s the occupant of h.
func (h *Host) bind(s *Stack) {
	s.handle.Context = &h.context
	h.context.Handle, h.context.Scope = &s.handle, unsafe.Pointer(s.kind)
	if s.kind.Thread {
		h.Thread, h.Carrier, h.context.Parent, h.context.Ties = s, nil, nil, 0
	}
}

// begin gives h the attributes that its unstarted occupant starts with.
func (h *Host) begin(s *Stack) {
	h.context.G.SetAttributes(goruntime.Attributes{Labels: s.roots})
	s.roots, h.quickThaws = nil, 0
}

func (h *Host) unbind() {
	h.context.Handle, h.Thread = &h.vacancy, nil
}

// Unmount publishes that the thread on h, or the last to end there, has been
// switched away from.
func (h *Host) Unmount() { arch.StoreRelease(&h.context.Handle.State, suspended) }

// Empty discards the frames on the vacated h, before its Unmount, so that it resumes
// by calling the function at entry.
func (h *Host) Empty(entry uintptr) { h.restart(entry) }

// UnmountIf is Unmount for a thread that may turn back. Nobody else gets at the
// stack unless commit returns true. It is safe on the scheduler's stack.
func (h *Host) UnmountIf(commit func() bool) bool {
	s := h.stack()
	s.publish(moving)
	if commit() {
		s.publish(suspended)
		return true
	}
	s.publish(running)
	return false
}

// Crash panics with value, past the engine's deferred calls, so that the process
// dies with the caller's frames in its report.
func (h *Host) Crash(value any) {
	h.crashing = true
	panic(value)
}

// Crashing reports whether Crash has been called.
func (h *Host) Crashing() bool { return h.crashing }

// Succeed ends the calling thread's stack, and starts the unstarted thread next,
// which nobody else can claim, on the same host without a switch.
func (h *Host) Succeed(next *Stack) {
	h.stack().end()
	h.bind(next)
	h.begin(next)
	next.publish(running)
}

// CanStart reports whether Succeed may be given next.
func (h *Host) CanStart(next *Stack) bool {
	return next.state() == unstarted && next.handle.Pins == 0 && next.kind == h.stack().kind && !h.context.G.Unwinding()
}

// Vacate ends the caller's stack and returns its host to the pool. The caller must
// leave at once, and the host is reused after its Unmount. heir, if any, is likely
// to start another stack.
func (h *Host) Vacate(heir *Host) {
	h.stack().end()
	arch.StoreRelease(&h.vacancy.State, moving)
	h.unbind()
	h.list()
	if heir != nil {
		heir.lastVacated = h
	}
}

// ExitLocked ends the caller's stack, and its OS thread too, as Go does with a
// goroutine that ends under LockOSThread. It does not return.
func (h *Host) ExitLocked() {
	// The runtime frees the stack of a goroutine that ends, so a stand-in does that.
	standIn := newHost(nil)
	standIn.restart(goruntime.CodeOf(unmountParentAndExit))
	standIn.context.Parent = &h.context
	h.Vacate(nil)
	arch.Switch(standIn.context.G)
}

func unmountParentAndExit() {
	h := Here()
	h.Parent().Unmount()
	h.forget()
}

// occupant is h's handle, for those who do not own h.
func (h *Host) occupant() *arch.Handle {
	return (*arch.Handle)(atomic.LoadPointer((*unsafe.Pointer)(unsafe.Pointer(&h.context.Handle))))
}
