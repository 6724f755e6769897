package park

import (
	"sync/atomic"

	"github.com/weft/weft/internal/thread"
)

// Offload calls fn, which is going to block its OS thread, where that holds up no
// other thread. It ignores interrupts.
func Offload(fn func()) {
	t := thread.Current()
	if isGoroutine(t) || t.Home().Simulation != nil {
		fn()
		return
	}
	new(Wait).Until(t, launch(t, fn).Load)
}

// MayBlock reports whether the caller can afford a system call that seldom blocks.
// If one does, Go replaces the OS thread or weft the carrier; but a custom
// scheduler would stand still.
func MayBlock() bool { return !hasCustomScheduler(thread.Current()) }

// OffloadInterruptibly calls fn on a goroutine, and waits for it. If the caller is
// interrupted it calls cancel, goes on waiting, and reports true.
func OffloadInterruptibly(fn, cancel func()) (interrupted bool) {
	t := thread.Current()
	done := launch(t, fn)
	if w := (Wait{Interruptible: true}); w.Until(t, done.Load) == nil {
		return false
	}
	cancel()
	new(Wait).Until(t, done.Load)
	return true
}

// launch calls fn on a goroutine, and then wakes t.
func launch(t *thread.Thread, fn func()) (done *atomic.Bool) {
	done = new(atomic.Bool)
	go func() {
		fn()
		done.Store(true)
		t.Signal(thread.Wakeup)
	}()
	return done
}
