package weft

import (
	"context"
	"time"

	"github.com/weft/weft/internal/homes"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/park"
	"github.com/weft/weft/stack"
)

// A Thread is a virtual thread, a platform thread, or the stand-in for a plain
// goroutine that [Current] returns. Its methods are safe for concurrent use. A
// thread does not keep the process running.
type Thread thread.Thread

func (t *Thread) core() *thread.Thread { return (*thread.Thread)(t) }

// Go starts a virtual thread that runs fn, as Virtual().Start(fn) does.
func Go(fn func()) *Thread {
	here := stack.Here()
	t := newThread(homes.Inherited(here), here, fn)
	t.Start(here) // a refusal is Join's to report
	return (*Thread)(t)
}

func newThread(home *thread.Home, creator *stack.Host, fn func()) *thread.Thread {
	if fn == nil {
		panic("weft: a thread needs a function")
	}
	t := new(thread.Thread)
	t.Init(home, fn)
	if parent := thread.Enclosing(creator); parent != nil && parent.ExtrasIfAny() != nil { // spares most a call
		t.InheritLocals(parent)
	}
	return t
}

// Current returns the calling thread. It stays the same across parks, yields and
// continuations. For a plain goroutine it is a stand-in that can be unparked and
// interrupted, but not joined.
func Current() *Thread { return (*Thread)(thread.Current()) }

// Start starts a thread from [Builder.Unstarted], and panics if that was done
// before. It fails only if a custom scheduler refuses the thread, which then ends
// without running.
func (t *Thread) Start() error {
	if t.core().Home() == nil {
		panic("weft: Start of a Thread that no Builder made")
	}
	return t.core().Start(stack.Here())
}

// Join waits for t to end. It returns a [*PanicError] if a handled panic ended t,
// the scheduler's error if t was refused, and [ErrInterrupted] if the caller is
// interrupted first. It panics if t is unstarted or is the caller.
func (t *Thread) Join() error { return t.join(thread.Current(), park.Wait{Interruptible: true}) }

// JoinTimeout is Join for at most d. It reports whether t has ended; a timeout is
// not an error.
func (t *Thread) JoinTimeout(d time.Duration) (ended bool, err error) {
	me := thread.Current()
	err = t.join(me, park.Wait{Interruptible: true, Deadline: thread.After(me.Home().Clock, d)})
	if err == ErrTimeout {
		return false, nil
	}
	return err != ErrInterrupted, err
}

// JoinContext is Join that ignores interrupts, and gives up when ctx ends.
func (t *Thread) JoinContext(ctx context.Context) error {
	return t.join(thread.Current(), park.Wait{Context: ctx})
}

func (t *Thread) join(me *thread.Thread, w park.Wait) error {
	target := t.core()
	if target.Ended() {
		return target.Err()
	}
	t.checkJoinable(me)
	// Not w.Join, whose frame every joiner would pay for.
	w.Blocker = &thread.Blocker{Resource: target}
	joining := target.AddJoiner(me)
	err := w.Until(me, target.Ended)
	joining.Leave()
	if err != nil {
		return err
	}
	return target.Err()
}

func (t *Thread) checkJoinable(me *thread.Thread) {
	switch target := t.core(); {
	case target == me:
		panic("weft: " + t.String() + " joined itself")
	case target.State() == StateNew:
		panic("weft: Join of a thread that has not been started")
	case target.Plain():
		panic("weft: Join of a plain goroutine, whose end weft cannot see")
	}
}

// Done returns a channel that is closed when t ends, for use in a select.
func (t *Thread) Done() <-chan struct{} { return t.core().Done() }

// Unpark gives t its permit: a [Park] in progress returns, or else the next does.
// It fails only if a custom scheduler refuses to resume t, which then stays parked.
func (t *Thread) Unpark() error { return t.core().Signal(thread.Permit) }

// Interrupt sets t's interrupt flag. That ends a Park, and makes an interruptible
// wait return [ErrInterrupted] and clear the flag. It fails as Unpark does.
func (t *Thread) Interrupt() error { return t.core().Signal(thread.Interrupt) }

// IsInterrupted reports whether t's interrupt flag is set.
func (t *Thread) IsInterrupted() bool { return t.core().Interrupted() }

// Interrupted reports whether the caller's interrupt flag is set, and clears it.
// The flag of a subtask whose scope has been cancelled stays set.
func Interrupted() bool { return thread.Current().TakeInterrupt() }

// ID returns a positive number that no other thread has.
func (t *Thread) ID() uint64 { return t.core().ID() }

// Name returns t's name, which is empty by default.
func (t *Thread) Name() string { return t.core().Name() }

// Attach stores v with t, for its scheduler to use. See also [Builder.Attach].
func (t *Thread) Attach(v any) { t.core().Extras().Attachment.Store(&v) }

// Attachment returns what was last attached to t, or nil.
func (t *Thread) Attachment() any {
	if x := t.core().ExtrasIfAny(); x != nil {
		if v := x.Attachment.Load(); v != nil {
			return *v
		}
	}
	return nil
}

// IsVirtual reports whether t is a virtual thread.
func (t *Thread) IsVirtual() bool { return t.core().Home().Virtual }

// IsAlive reports whether t has started and not ended.
func (t *Thread) IsAlive() bool {
	state := t.State()
	return state != StateNew && state != StateTerminated
}

// State samples t's state.
func (t *Thread) State() State { return t.core().State() }

// String returns, for example, "VirtualThread[#28,name]/runnable@worker-1". The
// name is left out if it is empty, and the carrier unless t is mounted.
func (t *Thread) String() string { return t.core().String() }

// A State is where a thread is in its life.
type State = thread.State

// The states. A thread that is blocked in one of Go's own primitives is runnable.
const (
	StateNew          = thread.New          // not started
	StateRunnable     = thread.Runnable     // running, or queued to run
	StateBlocked      = thread.Blocked      // entering a monitor
	StateWaiting      = thread.Waiting      // in any other wait
	StateTimedWaiting = thread.TimedWaiting // in one with a deadline
	StateTerminated   = thread.Terminated
)

// A PanicError is a panic that ended a thread. It has the fields Value, and Stack,
// the thread's stack as text.
type PanicError = thread.PanicError

// A PanicHandler is called on a thread that a panic is about to end. Without one
// the panic crashes the process, as it would in a goroutine.
type PanicHandler func(*Thread, *PanicError)

func (h PanicHandler) core() thread.PanicHandler {
	if h == nil {
		return nil
	}
	return func(t *thread.Thread, err *PanicError) { h((*Thread)(t), err) }
}

// SetPanicHandler sets the handler of the threads that have none of their own. nil
// removes it.
func SetPanicHandler(h PanicHandler) {
	handler := h.core()
	thread.DefaultHandler.Store(&handler)
}
