package goruntime

import "unsafe"

// NewSuspended returns a goroutine that has not run and is in no run queue, with
// local cached in it. It must be pointed somewhere with [G.Restart].
func NewSuspended(local unsafe.Pointer) G {
	var g G
	Unattached(func() { g = newcoro(nil).gp })
	hold := g.hold(true) // until it has a local, it is anyone's to shrink
	g.CacheLocal(local)
	*g.pointer(offset.coroArg) = nil
	hold.Release()
	return g
}

// Switch suspends the caller and resumes to on the same OS thread, handing on any
// thread lock. It is the runtime's version of the assembly switch, and slower,
// but tells the tracer and the goroutine profile.
func Switch(to G) {
	// The runtime's slot outlives this call: it is written after the caller stops.
	slot := &coro{gp: to}
	if m := Current().lockedM(); m != 0 {
		slot.mp, slot.lockedExt, slot.lockedInt = m, *lockedExt(m), *lockedInt(m)
	}
	coroswitch(slot)
}

// Park suspends the caller, in the state that a switch leaves it in, and lets Go's
// scheduler run something else. Once the caller has stopped, commit runs on the
// scheduler's stack, where it must not block; if it returns false the caller goes
// on at once. Both commit and arg must be safe to use off the caller's stack.
func Park[T any](commit func(G, *T) bool, arg *T) {
	gopark(*(*func(G, unsafe.Pointer) bool)(unsafe.Pointer(&commit)), unsafe.Pointer(arg), ReasonCoroutine, 0, 1)
}

// Ready gives a suspended goroutine to Go's scheduler.
func (g G) Ready() { goready(g, 1) }

// ReadyQuietly makes g the next to run on the caller's processor, and wakes no
// other. So g runs when the caller stops, unless a searching processor steals it.
func (g G) ReadyQuietly() {
	procPin()
	if *Layout.Tracing {
		g.Ready()
	} else {
		casgstatus(g, StatusWaiting, statusRunnable)
		runqput(*At[uintptr](Current().m() + offset.p), g, true)
	}
	procUnpin()
}
