package thread

import (
	"fmt"
	"os"
	"runtime/debug"
	"sync/atomic"

	"github.com/weft/weft/arch"
	"github.com/weft/weft/internal/event"
	"github.com/weft/weft/internal/goruntime"
	"github.com/weft/weft/stack"
)

// Start starts t, on behalf of the caller, whose host is here. If its scheduler
// refuses it, t ends without running.
func (t *Thread) Start(here *stack.Host) error {
	if t.id == 0 { // nobody else has seen it
		if goruntime.Race { // which sees no ordering through the roster
			atomic.StoreUint32(&t.status, t.status)
		}
		t.cell, t.id = live.Add(t)
		arch.StoreRelease(&t.status, t.status|started)
	} else {
		if atomic.OrUint32(&t.status, started)&started != 0 {
			panic("weft: " + t.String() + " was started twice")
		}
		t.cell, _ = live.Add(t)
	}
	if tracking.Load() {
		t.noteOrigin()
	}
	err := t.Home().Driver.Start(t, here)
	if err != nil {
		t.Refused(err)
		t.Extras().err = err
		t.stack.Body = nil
		t.end()
	}
	return err
}

// Run runs the calling thread's body and ends the thread. Drivers call it.
func Run() {
	t := Current()
	returned := false
	defer func() {
		if returned {
			t.finish()
		} else {
			t.unwound(recover())
		}
	}()
	if t.load()&limited != 0 || event.ObservedEither(event.ThreadStart, event.SampledStart) {
		t.begin()
	}
	t.stack.Body()
	returned = true
}

func (t *Thread) begin() {
	t.report(event.ThreadStart, event.SampledStart)
	t.imposeLimit()
}

func (t *Thread) report(kind, asSample event.Kind) {
	if event.Observed(kind) || t.lifeSampled() {
		t.emit(kind, asSample)
	}
}

func (t *Thread) emit(kind, asSample event.Kind) {
	e := event.Event{Kind: kind, Thread: t.id, Name: t.Name(), Entry: t.Entry()}
	event.Emit(e)
	if t.lifeSampled() {
		e.Kind, e.Weight = asSample, takeSample()
		event.Emit(e)
	}
}

// A PanicError is a panic that ended a thread or a task.
type PanicError struct {
	Value any
	Stack []byte // of the thread, as it panicked
}

func (e *PanicError) Error() string { return fmt.Sprintf("panic: %v", e.Value) }

// Unwrap returns the panic's value if that is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

// A PanicHandler is called on a thread that a panic is ending.
type PanicHandler func(*Thread, *PanicError)

// DefaultHandler serves the threads that have none of their own.
var DefaultHandler atomic.Pointer[PanicHandler]

// unwound ends a thread that panicked with value, or if that is nil called Goexit.
func (t *Thread) unwound(value any) {
	t.liftLimit()
	if value == nil {
		t.finish()
		return
	}
	x := t.Extras()
	handler := x.OnPanic
	if fallback := DefaultHandler.Load(); handler == nil && fallback != nil {
		handler = *fallback
	}
	if handler == nil {
		t.crash(value)
	}
	err := &PanicError{Value: value, Stack: debug.Stack()}
	x.err = err
	defer func() {
		if again := recover(); again != nil {
			t.crash(again)
		}
		t.finish()
	}()
	handler(t, err)
}

func (t *Thread) crash(value any) {
	fmt.Fprintf(os.Stderr, "weft: panic in %q\n", t.String())
	listUnseen(os.Stderr)
	stack.Here().Crash(value)
}

// finish is a thread's last act.
func (t *Thread) finish() {
	if x := t.extras.Load(); x != nil {
		x.windUp(t)
	}
	if event.ObservedEither(event.ThreadEnd, event.SampledEnd) {
		t.report(event.ThreadEnd, event.SampledEnd)
	}
	t.end()
}

// end publishes that t has ended. Whoever waits for that first registers and then
// checks, and this does the reverse, so one of them sees the other.
func (t *Thread) end() {
	t.cell.Vacate()
	t.cell = nil
	atomic.AddUint32(&t.status, ended)
	if joiner := t.joiner.Load(); joiner != nil {
		joiner.Signal(Wakeup)
	}
	if x := t.extras.Load(); x != nil {
		t.forgetOrigin()
		x.releaseJoiners()
	}
}

// Ended reports whether t has ended. If so, all its writes are visible.
func (t *Thread) Ended() bool { return t.load()&ended != 0 }

// Err returns the panic or refusal that ended t, which must have ended.
func (t *Thread) Err() error {
	if x := t.extras.Load(); x != nil {
		return x.err
	}
	return nil
}
