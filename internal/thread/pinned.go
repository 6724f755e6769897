package thread

import (
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weft/weft/internal/config"
	"github.com/weft/weft/internal/event"
	"github.com/weft/weft/stack"
)

// pins is shared, but a pinned wait costs a sleep of an OS thread anyway.
var pins atomic.Int64

// PinnedWaits returns how many waits have ended that kept their OS thread.
func PinnedWaits() int64 { return pins.Load() }

// WaitIfPinned does a driver's Suspend if the caller, t, cannot leave its OS
// thread, and reports whether that was so. A yield then just returns. A wait calls
// beforeBlocking, if given, with the thread's own host.
func (t *Thread) WaitIfPinned(w Wait, beforeBlocking func(*stack.Host)) bool {
	here := stack.Here()
	root := here.Root()
	reason := here.PinnedInside(root)
	if reason == stack.NotPinned {
		return false
	}
	if w == 0 {
		return true
	}
	carrier := t.Home().Driver.Carrier(t)
	if beforeBlocking != nil {
		beforeBlocking(root)
	}
	began := time.Now()
	t.block(w, parked|inPlace|pinned)
	pins.Add(1)
	if lasted := time.Since(began); event.Observed(event.Pinned) && lasted >= config.Get().PinThreshold {
		pcs := callers()
		event.Emit(event.Event{
			Kind: event.Pinned, Thread: t.id, Name: t.Name(), Carrier: carrier,
			Reason: reason.String(), Operation: Operation(pcs), Duration: lasted, Stack: pcs,
		})
	}
	return true
}

// callers returns the innermost frames of its caller.
func callers() []uintptr {
	var pcs [48]uintptr
	return slices.Clone(pcs[:runtime.Callers(2, pcs[:])])
}

// Operation names the function by which the user's code entered weft.
func Operation(pcs []uintptr) (name string) {
	for frames, more := runtime.CallersFrames(pcs), true; more; {
		var f runtime.Frame
		f, more = frames.Next()
		if !InLibrary(f.Function, f.File) {
			break
		}
		name = ShortName(f.Function)
	}
	return name
}

const owner = "github.com/weft/"

// InLibrary reports whether a function is weft's own, and not its user's.
func InLibrary(function, file string) bool {
	rest, ok := strings.CutPrefix(function, owner+"weft")
	return ok && strings.IndexAny(rest, "./") == 0 && !strings.HasSuffix(file, "_test.go")
}

// ShortName returns the name of one of weft's functions as its users write it.
func ShortName(function string) string {
	return strings.TrimPrefix(strings.TrimPrefix(function, owner), "weft/")
}
