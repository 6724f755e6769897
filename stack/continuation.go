package stack

import (
	"runtime"
	"sync/atomic"
	"unsafe"

	"github.com/weft/weft/arch"
	"github.com/weft/weft/internal/event"
	"github.com/weft/weft/internal/goruntime"
)

// A Continuation is a Stack that is not a thread. Every Stack whose Kind does not
// say Thread must be part of one.
type Continuation struct {
	Stack
	dropped runtime.Cleanup
}

func (s *Stack) continuation() *Continuation { return (*Continuation)(unsafe.Pointer(s)) }

func (c *Continuation) watched() bool { return c.dropped != runtime.Cleanup{} }

var continuationEntry uintptr

func init() {
	continuationEntry = goruntime.CodeOf(runContinuation)
	arch.Slow.Here = func() *arch.Context { return &findOrAdopt().context }
	arch.Slow.Claim = func(h *arch.Handle) bool { return stackOf(h).claimToResume() }
	arch.Slow.Suspend = func(scope unsafe.Pointer) { suspendSlowly((*Kind)(scope)) }
	arch.Slow.Leave = func() { Here().depart(suspended, nil) }
}

// Resume runs s until it suspends or ends.
func (s *Stack) Resume() { arch.Resume(&s.handle) }

// Suspend suspends the innermost stack of that kind that the caller runs inside,
// and all that are nested in it.
func Suspend(kind *Kind) { arch.Suspend(unsafe.Pointer(kind)) }

func (s *Stack) claimToResume() (enter bool) {
	if s == nil || s.kind == nil {
		panic("coro: Run of a continuation that is nil, or was not made by New")
	}
	parent := Here()
	found, ok := s.take(running, held)
	switch {
	case found == done:
		panic("coro: Run of a continuation that has finished")
	case !ok:
		panic("coro: Run of a continuation that is already running")
	case found == unstarted && !parent.CanHost():
		s.startAlone()
	case found != alone:
		if found == unstarted && !s.kind.Thread {
			s.InheritLabels(parent)
		}
		s.settle(found, parent)
		return true
	}
	s.enter(parent, resume)
	parent.receive()
	return false
}

// Close unwinds s if it is suspended, and leaves it done.
func (s *Stack) Close() {
	if !s.closeUnless(held) {
		panic("coro: Close of a continuation that is running")
	}
}

// closeUnless closes s unless it is running or its state has a refused bit.
func (s *Stack) closeUnless(refused uint32) (closed bool) {
	found, ok := s.take(running, refused)
	if !ok {
		return found == done
	}
	if found == unstarted {
		s.end()
		return true
	}
	s.handle.Pins |= closing
	parent := Here()
	s.settle(found, parent)
	s.enter(parent, unwind)
	parent.receive()
	return true
}

// unwindHere is what a stack that is being closed resumes with.
func unwindHere() {
	if h := Here(); h.inner != nil {
		inner := h.inner
		h.inner = nil
		defer inner.closeUnless(0)
	}
	runtime.Goexit()
}

// runContinuation is the outermost frame of a stack that Resume starts.
func runContinuation() {
	var e ending
	defer e.leave()
	defer e.catch()
	Here().stack().main()()
	e.returned = true
}

func (s *Stack) main() func() {
	if s.kind.Run != nil {
		return s.kind.Run
	}
	return s.Body
}

// An ending is how a body ended. If it neither returned nor panicked, it called Goexit.
type ending struct {
	returned bool
	panicked any
}

func (e *ending) catch() {
	if !e.returned && !Here().crashing {
		e.panicked = recover()
	}
}

// leave passes the ending on to the parent. On a pooled host it does not return,
// which also keeps Goexit from freeing a mapped stack.
func (e *ending) leave() {
	h := Here()
	if h.crashing {
		return
	}
	s := h.stack()
	var then func()
	if value := e.panicked; value != nil {
		then = func() { panic(value) }
	} else if !e.returned && s.handle.Pins&closing == 0 && !s.kind.Thread {
		then = runtime.Goexit
	}
	if !s.kind.Thread && s.continuation().watched() {
		s.continuation().dropped.Stop()
	}
	switch {
	case !h.pooled:
		h.endAlone(then)
	case then != nil:
		h.Vacate(h.Parent())
		h.depart(suspended, then)
	default:
		h.Vacate(h.Parent())
		arch.Leave(continuationEntry)
	}
}

var dropped atomic.Int64

// Dropped returns how many suspended continuations have been collected unclosed.
func Dropped() int64 { return dropped.Load() }

// watchForDrop is called when nothing of the engine's keeps s alive any more.
func (s *Stack) watchForDrop() {
	if s.kind.Thread {
		return
	}
	if c := s.continuation(); !c.watched() {
		c.dropped = runtime.AddCleanup(c, countDrop, s.kind.Name)
	}
}

func countDrop(scope string) {
	dropped.Add(1)
	event.Emit(event.Event{Kind: event.Dropped, Name: scope})
}
