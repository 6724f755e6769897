// Package cgopin keeps a virtual thread on one OS thread, for native code that
// cares which thread calls it.
//
// A virtual thread may wake on another OS thread after any wait. Inside [Do] it does
// not: it waits in place, and the other threads move to another carrier. The same
// happens by itself in a callback from C, and under runtime.LockOSThread.
//
// A [Pool] runs blocking native calls elsewhere while the caller unmounts, and
// [Main] and [OnMain] run calls on the process's main thread.
//
// The package does not need cgo.
package cgopin

import (
	"runtime"

	"github.com/weft/weft/stack"
)

// Do calls fn, which stays on one OS thread even if it parks.
func Do(fn func()) {
	Pin()
	defer Unpin()
	fn()
}

// Pin keeps the caller on its OS thread until the matching Unpin. Pins nest. A
// continuation cannot yield across one. As with runtime.LockOSThread, a thread that
// ends pinned takes its OS thread with it.
func Pin() {
	runtime.LockOSThread()
	stack.Here().Pin()
}

// Unpin undoes the last Pin of the calling thread or continuation, and panics if
// there is none.
func Unpin() {
	if !stack.Here().Unpin() {
		panic("cgopin: Unpin without Pin")
	}
	runtime.UnlockOSThread()
}

// A Reason says why a thread is pinned.
type Reason = stack.PinReason

// The reasons. The portable engine sees only ByCall, and pins rightly all the same.
const (
	NotPinned    = stack.NotPinned
	ByCall       = stack.PinnedByCall // inside Do, or between Pin and Unpin
	NativeFrame  = stack.NativeFrame  // in a callback from C
	LockedThread = stack.LockedThread // under runtime.LockOSThread
)

// Pinned returns why the calling thread is pinned, or NotPinned.
func Pinned() Reason {
	h := stack.Here()
	return h.PinnedInside(h.Root())
}
