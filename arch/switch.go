//go:build linux && (amd64 || arm64) && !go1.28 && !race && !msan && !asan && !goexperiment.cgocheck2

//lint:file-ignore U1000 Only the assembly uses what is not exported here.

package arch

import (
	"unsafe"

	"github.com/weft/weft/internal/goruntime"
)

// Here returns the caller's Context.
func Here() *Context

// Resume claims h and enters it. It comes back by a jump, since a return would be
// mispredicted; so would one made soon after, which is why its callers must be
// inlinable and keep their checks in the slow paths.
func Resume(h *Handle)

// Enter switches to the claimed continuation h, as its parent.
func Enter(h *Handle)

// Suspend switches to the parent of the innermost continuation of scope, and then
// marks that continuation Suspended.
func Suspend(scope unsafe.Pointer)

// Leave switches to the caller's parent for good, and then marks its handle
// Suspended. If it can, it empties the caller's stack, so that it would resume by
// calling the function at entry.
func Leave(entry uintptr)

// Switch suspends the caller and resumes to, which the caller owns. It comes back
// by a return, which is well predicted if both sides stopped at the same place.
func Switch(to goruntime.G)

// SwitchForGood is Switch that treats the caller's stack as Leave does. It is best
// called straight from the outermost function.
func SwitchForGood(to goruntime.G, entry uintptr)

// claimThenEnter is Resume's slow path, in assembly so that it too ends in a jump.
func claimThenEnter(h *Handle)

// The assembly continues in these.

func hereSlowly() *Context               { return Slow.Here() }
func claimSlowly(h *Handle) bool         { return Slow.Claim(h) }
func enterSlowly(h *Handle)              { goruntime.Switch(h.Context.G) }
func suspendSlowly(scope unsafe.Pointer) { Slow.Suspend(scope) }
func leaveSlowly()                       { Slow.Leave() }
func switchSlowly(to goruntime.G)        { goruntime.Switch(to) }

// The assembly sees only this package's constants.
const (
	gStackHi, gStackGuard, gM = goruntime.GStackHi, goruntime.GStackGuard, goruntime.GM
	gSP, gPC, gLR, gBP        = goruntime.GSP, goruntime.GPC, goruntime.GLR, goruntime.GBP

	statusRunning   = goruntime.StatusRunning
	statusWaiting   = goruntime.StatusWaiting
	statusScanning  = goruntime.StatusScanning
	reasonCoroutine = goruntime.ReasonCoroutine

	atSP, atPC = unsafe.Offsetof(Outermost.SP), unsafe.Offsetof(Outermost.PC)

	atLocal      = unsafe.Offsetof(goruntime.Layout.Local)
	atStatus     = unsafe.Offsetof(goruntime.Layout.Status)
	atWaitReason = unsafe.Offsetof(goruntime.Layout.WaitReason)
	atLockedM    = unsafe.Offsetof(goruntime.Layout.LockedM)
	atCurG       = unsafe.Offsetof(goruntime.Layout.CurG)
	atLockedG    = unsafe.Offsetof(goruntime.Layout.LockedG)
	atLockedExt  = unsafe.Offsetof(goruntime.Layout.LockedExt)
	atCgoCalls   = unsafe.Offsetof(goruntime.Layout.CgoCalls)
	atMarking    = unsafe.Offsetof(goruntime.Layout.Marking)
	atTracing    = unsafe.Offsetof(goruntime.Layout.Tracing)
	atProfiling  = unsafe.Offsetof(goruntime.Layout.Profiling)
)

var layout = &goruntime.Layout
