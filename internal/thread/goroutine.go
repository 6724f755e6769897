package thread

import (
	"runtime"

	"github.com/weft/weft/stack"
)

// The homes of threads that are ordinary goroutines.
var (
	// Portable holds virtual threads on the portable engine and in synctest bubbles.
	Portable = goroutineHome(goroutines{}, true)
	// Platform holds threads that each have an OS thread for life.
	Platform = goroutineHome(goroutines{locked: true}, false)

	plain = goroutineHome(goroutines{}, false)
)

func goroutineHome(d goroutines, virtual bool) *Home {
	return &Home{Kind: stack.Kind{Thread: true}, Driver: d, Clock: GoClock{}, Virtual: virtual}
}

// goroutines is the Driver that leaves everything to Go's scheduler.
type goroutines struct{ locked bool }

func (d goroutines) Start(t *Thread, _ *stack.Host) error {
	go func() {
		if d.locked {
			runtime.LockOSThread()
		}
		t.stack.RunAlone(Run)
	}()
	return nil
}

func (goroutines) Ready(*Thread) error { panic("weft: a goroutine's thread was parked off its stack") }

func (d goroutines) Suspend(t *Thread, w Wait) {
	if t.Home().Virtual && t.WaitIfPinned(w, nil) {
		return
	}
	if w == 0 {
		runtime.Gosched()
	} else {
		t.Block(w)
	}
}

func (goroutines) Carrier(*Thread) string { return "goroutine" }
