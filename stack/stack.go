// Package stack is the memory of weft's engine: it decides where each suspended
// computation lives. Programs use package coro, not this one.
//
// Go code needs a runtime goroutine to run on. A [Host] is one, lent to one
// [Stack] at a time. A few hosts have mmapped stacks that grow in place; the rest
// keep Go-managed ones. A suspended Stack stays resident on its host until the
// host is needed or the Stack has long been idle. Then it is frozen into two small
// heap objects, and later thawed onto any host.
//
// On the portable engine each Stack has an ordinary goroutine to itself.
package stack

import (
	"runtime"
	"sync/atomic"
	"unsafe"

	"github.com/weft/weft/arch"
	"github.com/weft/weft/internal/goruntime"
)

// A Kind is what a group of stacks has in common. It is also their scope.
type Kind struct {
	Name string
	// Thread marks stacks that are threads: no yield reaches past one.
	Thread bool
	// Entry, if set, is the outermost function of stacks that are run by Mount
	// and not by Resume. It must be a top-level function, and never return.
	Entry func()
	// Run, if set, is called by Resume in place of a stack's Body.
	Run func()
	// OnPinned is called in place of a suspension that a pin forbids.
	OnPinned func(PinReason)
}

// A Stack is a computation that can be suspended.
type Stack struct {
	handle arch.Handle
	Body   func()
	kind   *Kind
	image  *image         // while frozen
	roots  unsafe.Pointer // while frozen, the pointers in image; before it starts, its pprof labels
}

// The states of a Stack. Only one party can move it to running or moving, and
// owns it until it stores another state.
//
//	unstarted -> running        claim
//	running   -> suspended      a switch away; alone, on a goroutine of its own
//	running   -> done
//	suspended -> stale          the sweeper finds it unused
//	suspended, stale, frozen, alone -> running        claim
//	suspended, stale, frozen, alone -> moving -> ...  to freeze it or read it
const (
	unstarted = 0
	running   = arch.Running
	suspended = arch.Suspended
	stale     = 3
	frozen    = 4
	alone     = 5
	moving    = 6
	done      = 7

	// held is added to the state of a stack that was suspended along with the one
	// that it is nested in. Only that one may resume it.
	held = 8
)

// Flags that share arch.Handle.Pins with the pin count.
const (
	closing      = 1 << 31
	needsMapping = 1 << 30
	ownGoroutine = 1 << 29 // keeps the assembly from switching away from it
	pinCount     = ownGoroutine - 1
)

// Init prepares a zero Stack, which must be on the heap.
func (s *Stack) Init(kind *Kind, body func()) { s.kind, s.Body = kind, body }

// Kind returns the kind that s was given.
func (s *Stack) Kind() *Kind { return s.kind }

// InheritLabels gives the unstarted s the caller's pprof labels.
func (s *Stack) InheritLabels(from *Host) { s.roots = from.context.G.Labels() }

// RequireMapping makes s run only on mmapped stacks, where there are any.
func (s *Stack) RequireMapping() { s.handle.Pins |= needsMapping }

func (s *Stack) state() uint32 { return atomic.LoadUint32(&s.handle.State) }

func (s *Stack) publish(state uint32) { arch.StoreRelease(&s.handle.State, state) }

func (s *Stack) host() *Host { return hostOf(s.handle.Context) }

func stackOf(h *arch.Handle) *Stack { return (*Stack)(unsafe.Pointer(h)) }

// Started reports whether s has ever been claimed.
func (s *Stack) Started() bool { return s.state() != unstarted }

// Running reports whether s has been resumed and has not suspended since.
func (s *Stack) Running() bool { return s.state() == running }

// Frozen reports whether s is on the heap.
func (s *Stack) Frozen() bool { return s.state()&^held == frozen }

// Done reports whether s has ended.
func (s *Stack) Done() bool { return s.state() == done }

// take moves s to the state next, if it is at rest and has none of the refused
// bits. It returns the state that it found.
func (s *Stack) take(next, refused uint32) (found uint32, ok bool) {
	for waits := 0; ; {
		switch found = s.state(); {
		case found == moving:
			if waits++; waits < 100 {
				arch.Spin(4)
			} else {
				runtime.Gosched()
			}
		case found == running || found == done || found&refused != 0:
			return found, false
		case atomic.CompareAndSwapUint32(&s.handle.State, found, next):
			return found, true
		}
	}
}

// Mount claims the thread s, which must be at rest, and returns its host, ready
// to be switched to or readied. by is the host that will see s suspend or end. If
// it is nil s is likely to block unseen, and gets a plain host of its own.
func (s *Stack) Mount(by *Host) *Host {
	if s.state() == suspended && atomic.CompareAndSwapUint32(&s.handle.State, suspended, running) {
		return s.host()
	}
	found, ok := s.take(running, held)
	if !ok {
		panic("weft: a thread was scheduled twice")
	}
	return s.settle(found, by)
}

// settle gives s, which was just claimed from the state found, a host.
func (s *Stack) settle(found uint32, by *Host) *Host {
	switch found &^= held; found {
	case suspended, alone:
		return s.host()
	case unstarted, frozen:
		h := acquire(need{by: by, mapped: s.handle.Pins&needsMapping != 0, restless: found == frozen && s.image.restless()})
		h.bind(s)
		if found == frozen {
			s.thaw(h)
		} else {
			h.restart(s.entry())
			h.begin(s)
		}
	}
	sweeper.wake()
	return s.host()
}

func (s *Stack) entry() uintptr {
	if s.kind.Entry != nil {
		return goruntime.CodeOf(s.kind.Entry)
	}
	return continuationEntry
}

// end marks s, whose computation is over, as done, and lets go of what it held.
func (s *Stack) end() {
	s.Body, s.handle.Context = nil, nil
	s.publish(done)
}
