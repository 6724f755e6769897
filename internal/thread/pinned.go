package thread

import (
	"runtime"
	"strings"
	"time"

	"github.com/weft/weft/internal/config"
	"github.com/weft/weft/internal/event"
	"github.com/weft/weft/stack"
)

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
	t.Block(w)
	if lasted := time.Since(began); event.Observed(event.Pinned) && lasted >= config.Get().PinThreshold {
		pcs := make([]uintptr, 64)
		pcs = pcs[:runtime.Callers(1, pcs)]
		event.Emit(event.Event{
			Kind: event.Pinned, Thread: t.id, Name: t.Name(), Carrier: carrier,
			Reason: reason.String(), Operation: operation(pcs), Duration: lasted, Stack: pcs,
		})
	}
	return true
}

// operation names the function by which the user's code entered weft.
func operation(pcs []uintptr) (name string) {
	const parent, module = "github.com/weft/", "github.com/weft/weft"
	for frames, more := runtime.CallersFrames(pcs), true; more; {
		var f runtime.Frame
		f, more = frames.Next()
		if !strings.HasPrefix(f.Function, module) || strings.HasSuffix(f.File, "_test.go") {
			break
		}
		name = strings.TrimPrefix(strings.TrimPrefix(f.Function, parent), "weft/")
	}
	return name
}
