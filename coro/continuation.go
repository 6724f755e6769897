// Package coro provides continuations: computations that suspend themselves and
// are resumed later, by any goroutine.
//
// A [Continuation] belongs to a [Scope]. [Continuation.Run] executes it until it
// calls [Yield] with that scope, from any depth of calls and from inside any
// continuations that it is running itself. A [Coroutine] also passes a value each
// way at each switch, and [Pull] is a faster iter.Pull.
//
// A suspended continuation needs no cleaning up. One that is left alone moves to
// the heap, at a few hundred bytes, and is collected like any other object, without
// running its deferred calls. Call [Continuation.Close] to have them run.
package coro

import (
	"runtime"
	"unsafe"

	"github.com/weft/weft/arch"
	"github.com/weft/weft/stack"
)

// A Scope says which of several nested continuations a Yield suspends.
type Scope struct{ kind stack.Kind }

// NewScope returns a new scope. Its name appears in messages.
func NewScope(name string) *Scope {
	s := new(Scope)
	s.init(name)
	return s
}

func (s *Scope) init(name string) { s.kind.Name, s.kind.OnPinned = name, panicPinned }

// Name returns the name that s was given.
func (s *Scope) Name() string { return s.kind.Name }

// A PinReason says why a continuation cannot be suspended.
type PinReason = stack.PinReason

// The reasons for a pin.
const (
	PinnedByCall = stack.PinnedByCall // inside cgopin.Do, or between cgopin.Pin and Unpin
	NativeFrame  = stack.NativeFrame  // in a callback from C
	LockedThread = stack.LockedThread // under its own runtime.LockOSThread
)

// OnPinned makes a Yield to s that a pin forbids call hook and return, where it
// would have panicked. Call it before any continuation of s runs. It returns s.
func (s *Scope) OnPinned(hook func(PinReason)) *Scope {
	if hook == nil {
		hook = panicPinned
	}
	s.kind.OnPinned = hook
	return s
}

func panicPinned(reason PinReason) { panic("coro: Yield while pinned by " + reason.String()) }

// A Continuation is a function that can be suspended and resumed. It must not be copied.
type Continuation struct {
	c       stack.Continuation // first, so that the two convert
	overdue *overdueRun
}

// New returns a continuation of scope s that will run body. It runs nothing yet.
func New(s *Scope, body func()) *Continuation {
	if s == nil || body == nil {
		panic("coro: New needs a scope and a body")
	}
	c := new(Continuation)
	c.c.Init(&s.kind, body)
	return c
}

// Run executes c until it yields or ends. A panic or runtime.Goexit that ends the
// body goes on in the caller. Run panics if c is done or already running.
func (c *Continuation) Run() { arch.Resume((*arch.Handle)(unsafe.Pointer(c))) }

// Yield suspends the innermost continuation of scope s that the caller is inside,
// along with those nested in it. It panics if there is none. A goroutine or thread
// is not inside the continuation that started it.
func Yield(s *Scope) { arch.Suspend(unsafe.Pointer(s)) }

// Done reports whether c's body has ended, or c has been closed.
func (c *Continuation) Done() bool { return c.c.Done() }

// Close ends c. If c is suspended it is unwound as by runtime.Goexit: its deferred
// calls run, recover does not stop that, and a Yield in them does not suspend.
// Close panics if c is running.
func (c *Continuation) Close() { c.c.Close() }

// Freeze moves the stack of a suspended c to the heap now, as weft would in time by
// itself, and reports whether it is there. It cannot be on the portable engine,
// during a panic, or under a function made by reflect.MakeFunc.
func (c *Continuation) Freeze() bool { return c.c.Freeze() }

// Trace returns the frames of a suspended c, innermost first, including those of
// continuations suspended inside it. It returns none unless c is suspended.
func (c *Continuation) Trace() []runtime.Frame { return stack.Frames(c.c.Callers()) }

// Dropped returns how many suspended continuations have been collected unclosed.
func Dropped() int64 { return stack.Dropped() }
