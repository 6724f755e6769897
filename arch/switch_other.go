//go:build !(linux && (amd64 || arm64) && !go1.28 && !race && !msan && !asan && !goexperiment.cgocheck2)

package arch

import (
	"unsafe"

	"github.com/weft/weft/internal/goruntime"
)

// Only the portable engine runs in this build, so every switch is a slow one.

// Here returns the caller's Context.
func Here() *Context { return Slow.Here() }

// Resume runs h until it suspends or ends.
func Resume(h *Handle) { Slow.Claim(h) }

// Suspend suspends the innermost continuation of scope.
func Suspend(scope unsafe.Pointer) { Slow.Suspend(scope) }

// Enter is not reached in this build.
func Enter(h *Handle) { goruntime.Switch(h.Context.G) }

// Leave is not reached in this build.
func Leave(uintptr) { Slow.Leave() }

// Switch is not reached in this build.
func Switch(to goruntime.G) { goruntime.Switch(to) }

// SwitchForGood is not reached in this build.
func SwitchForGood(to goruntime.G, _ uintptr) { goruntime.Switch(to) }
