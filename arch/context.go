// Package arch is the processor's part of weft's engine: the assembly that
// switches between goroutines, the structs that it reads, the layout of frames,
// and what weft asks of the CPU. Programs use package coro, not this one.
//
// A switch exchanges two runtime goroutines on one OS thread, and leaves the
// suspended one as runtime.coroswitch would. Its budget of atomic operations on
// amd64 is one in [Resume], to claim the continuation, and none elsewhere. While
// the collector marks, each switch takes two more.
package arch

import (
	"unsafe"

	"github.com/weft/weft/internal/goruntime"
)

// A Context describes a goroutine that takes part in switches. It is that
// goroutine's goruntime.Local. Only code running on it, or whoever has claimed it
// while it is suspended, may write it.
type Context struct {
	G      goruntime.G
	Handle *Handle        // the continuation that it runs, if any
	Parent *Context       // who resumed that continuation
	Scope  unsafe.Pointer // what Suspend must be given to suspend it
	Ties   goruntime.Ties // the parent's ties to its OS thread; any more are a pin
}

// A Handle is the part of a continuation that the switch reads.
type Handle struct {
	State   uint32 // whoever moves it from Suspended owns the rest
	Pins    uint32 // Suspend takes its slow path unless this is zero
	Context *Context
}

// The values of Handle.State that the assembly knows. Package stack adds more.
const (
	Running   = 1
	Suspended = 2
)

// Slow holds the paths that the assembly leaves to package stack.
var Slow struct {
	// Here is called for a goroutine whose Context is not cached in its g.
	Here func() *Context
	// Claim is called when Resume cannot claim h. It reports whether it has
	// claimed h for Enter; if not, it has run h by other means.
	Claim func(h *Handle) bool
	// Suspend is called unless the caller is itself an unpinned continuation of scope.
	Suspend func(scope unsafe.Pointer)
	// Leave is called when the runtime must do the switch back to the parent.
	Leave func()
}
