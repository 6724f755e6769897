package carrier

import (
	"runtime"

	"github.com/weft/weft/arch"
	"github.com/weft/weft/internal/goruntime"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/stack"
)

// This file is what runs on a thread's own stack. These frames are frozen with
// every parked thread, so those that stay live across a switch are kept small.
//
// A park and its wake-up cost four atomic operations: to publish the park, to
// signal, to pop the queue and to claim the stack.

// Suspend implements thread.Driver.
func (p *Pool) Suspend(t *thread.Thread, w thread.Wait) {
	if to := depart(t, w); to != 0 {
		arch.Switch(to)
		arrive()
	}
}

// depart returns the goroutine that the caller must switch to, or 0 if its
// suspension is already over.
func depart(t *thread.Thread, w thread.Wait) goruntime.G {
	h := stack.Here()
	if !h.Unencumbered() {
		suspendEncumbered(t, w)
		return 0
	}
	notes := t.Notes()
	notes.Leaving = w
	c := carrierOf(h)
	if c == nil || !c.enter() {
		suspendDetached(t, h)
		return 0
	}
	if notes.Strikes > 0 {
		notes.Strikes--
	}
	next := c.next()
	if next == nil && w == 0 && !c.turnOver {
		c.exit()
		return 0
	}
	c.left, c.leftThread = h, t
	return c.mount(next)
}

// arrive is the first thing that a thread does when it starts or resumes.
func arrive() {
	if c := carrierOf(stack.Here()); c != nil {
		c.settle()
		c.exit()
	}
}

// suspendEncumbered suspends a thread that is pinned, or inside a continuation.
func suspendEncumbered(t *thread.Thread, w thread.Wait) {
	if !t.WaitIfPinned(w, Detach) {
		stack.Escape(stack.Here().Root(), func() { t.Home().Driver.Suspend(t, w) })
	}
}

// suspendDetached suspends a thread that is running as an ordinary goroutine.
func suspendDetached(t *thread.Thread, h *stack.Host) {
	notes := t.Notes()
	if carrierOf(h) != nil {
		Detach(h)
		strike(notes)
	}
	if notes.Leaving == 0 && notes.Aloof > 0 {
		notes.Aloof--
		runtime.Gosched()
		return
	}
	goruntime.Park(commitPark, t)
	arrive()
}

// commitPark runs on the scheduler's stack, where it may take no lock.
func commitPark(_ goruntime.G, t *thread.Thread) bool {
	h, w := t.Stack().Host(), t.Notes().Leaving
	if w == 0 {
		h.Unmount()
		go t.Home().Driver.Ready(t)
		return true
	}
	return h.UnmountIf(func() bool { return t.Parked(w) })
}

// runAloof has Go's scheduler run t, as an ordinary goroutine.
func runAloof(t *thread.Thread) {
	h := t.Stack().Mount(nil)
	h.Carrier = nil
	h.G().Ready()
}

// runThreads is the outermost frame of a pool's threads. One that starts as
// another ends takes over the frame, with no switch at all.
func runThreads() {
	defer leaveAfterGoexit()
	arrive()
	for {
		thread.Run()
		if to := finish(); to != 0 {
			arch.SwitchForGood(to, threadEntry)
		}
	}
}

var threadEntry uintptr

func init() { threadEntry = goruntime.CodeOf(runThreads) }

func leaveAfterGoexit() {
	if h := stack.Here(); !h.Crashing() {
		if value := recover(); value != nil { // from an observer or a scheduler, as the thread ended
			h.Crash(value)
		}
		arch.Switch(finish())
	}
}

// finish winds up the stack of a thread that has ended. It returns the goroutine to
// switch to, or 0 if another thread is to start on this stack.
func finish() goruntime.G {
	h := stack.Here()
	if h.G().Ties() != 0 {
		Detach(h)
		h.ExitLocked()
	}
	c := carrierOf(h)
	if c == nil || !c.enter() {
		Detach(h)
		h.Vacate(nil)
		goruntime.Park(commitVacate, h)
	}
	next := c.next()
	if next != nil && h.CanStart(next.Stack()) {
		h.Succeed(next.Stack())
		c.seat(next, h)
		c.exit()
		return 0
	}
	to := c.mount(next)
	h.Vacate(c.home)
	c.left = h
	return to
}

func commitVacate(_ goruntime.G, h *stack.Host) bool {
	h.Empty(threadEntry)
	h.Unmount()
	return true
}
