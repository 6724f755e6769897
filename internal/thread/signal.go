package thread

import (
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/weft/weft/internal/event"
	"github.com/weft/weft/internal/goruntime"
	"github.com/weft/weft/internal/model"
)

// A Wait is a set of signals that end a wait, and flags that describe it.
type Wait uint8

const (
	// Permit is the signal of Unpark. Only Park waits for it, so no other wait
	// consumes it, and none is disturbed by it.
	Permit Wait = 1 << iota
	// Wakeup says that a waiter's condition may have changed. It can be left over
	// from an earlier wait, so waiters recheck.
	Wakeup
	// Interrupt ends a wait without being consumed.
	Interrupt
	// Timed marks a wait that has a deadline.
	Timed
	// Entering marks a wait to enter a monitor.
	Entering
	// sampled marks a wait whose waker is to note the time: see sample.go.
	sampled

	signals  = Permit | Wakeup | Interrupt
	consumed = Permit | Wakeup
)

// A thread's status is one word, so parking and waking cost one atomic operation
// each. The lowest bits hold the pending signals, the second byte the current Wait,
// and ten more the epoch in which that began (see epoch.go).
//
//	0                -> started           Start
//	started          -> started|parked    Parked, once off the stack; or Block, with inPlace
//	started|parked   -> started           Signal, whose caller then readies the thread
//	started          -> started|ended     end
const (
	waitShift = 8
	waitBits  = 0xff << waitShift

	ended     = 1 << 3
	submitted = 1 << 4 // a custom scheduler may run it
	limited   = 1 << 5 // it has a stack limit
	pinned    = 1 << 6 // it is inPlace because of a pin
	watched   = 1 << 7 // it has stayed parked since Watch
	parked    = 1 << 16
	inPlace   = 1 << 17 // on its goroutine, which waits for Extras.wake
	started   = 1 << 18

	epochShift = 19 // ten bits; task.go has the two above them
	epochBits  = (epochCount - 1) << epochShift

	// parkBits describe a wait, and are cleared by whoever ends it.
	parkBits = parked | inPlace | pinned | watched | waitBits | epochBits
)

func (t *Thread) load() uint32 {
	model.Step()
	return atomic.LoadUint32(&t.status)
}

func (t *Thread) swap(old, next uint32) bool {
	model.Step()
	return atomic.CompareAndSwapUint32(&t.status, old, next)
}

// Await stops the caller, t, until it has one of the signals in w.
func (t *Thread) Await(w Wait) {
	if t.unusualWait(w) {
		t.awaitSlowly(w)
	} else {
		t.Home().Driver.Suspend(t, w)
	}
}

// Await is Current().Await(w) with one frame fewer to freeze and to return through.
func Await(w Wait) {
	if t := Of(goruntime.CachedLocal()); t.unusualWait(w) {
		t.awaitSlowly(w)
	} else {
		t.Home().Driver.Suspend(t, w)
	}
}

// Yield lets other threads run before the caller, t.
func (t *Thread) Yield() { t.Await(0) }

// Yield is Current().Yield(), likewise.
func Yield() { Await(0) }

func (t *Thread) unusualWait(w Wait) bool {
	return t.waitDue() || t.load()&(uint32(w&signals)|limited) != 0
}

func (t *Thread) awaitSlowly(w Wait) {
	if t.load()&uint32(w&signals) != 0 {
		model.Step()
		atomic.AndUint32(&t.status, ^uint32(w&consumed))
		return
	}
	switch {
	case t.skip <= 0 && t.waitSampled():
		t.suspendSampled(w)
	case t.load()&limited != 0:
		t.suspendLimited(w)
	default:
		t.Home().Driver.Suspend(t, w)
	}
}

// Parked publishes that t waits for w. If one of those signals is pending it takes
// that instead, and returns false: t is to go on.
func (t *Thread) Parked(w Wait) bool { return t.park(w, parked) }

func (t *Thread) park(w Wait, how uint32) bool {
	for {
		s := t.load()
		if s&uint32(w&signals) != 0 {
			if t.swap(s, s&^uint32(w&consumed)) {
				return false
			}
		} else if t.swap(s, s|how|uint32(w)<<waitShift|epoch.Load()) {
			return true
		}
	}
}

// Block waits for w on the caller's goroutine, which keeps its stack.
func (t *Thread) Block(w Wait) { t.block(w, parked|inPlace) }

func (t *Thread) block(w Wait, how uint32) {
	x := t.Extras()
	if x.wake == nil {
		x.wake = make(chan struct{}, 1) // by the waiter, so that it is of its synctest bubble
	}
	// Go runs a timer's goroutine next, and then the one that it wakes. So a loop of
	// brief timeouts would keep the processor, and on a locked thread escape preemption.
	if w&Timed != 0 {
		if x.timedWaits++; x.timedWaits%16 == 0 {
			runtime.Gosched()
		}
	}
	if t.park(w, how) {
		<-x.wake
	}
}

// Signal sends t one signal. It fails only if t's scheduler refuses it, and then t
// stays parked with the signal pending, for the next Signal to try again.
func (t *Thread) Signal(signal Wait) error {
	for {
		s := t.load()
		if s&(uint32(signal)<<waitShift) == 0 {
			if t.swap(s, s|uint32(signal)) {
				return nil
			}
			continue
		}
		if !t.swap(s, (s|uint32(signal))&^(parkBits|uint32(signal&consumed))) {
			continue
		}
		if s&(inPlace|uint32(sampled)<<waitShift) != 0 && t.wakeUnusually(s) {
			return nil
		}
		err := t.Home().Driver.Ready(t)
		if err != nil {
			atomic.OrUint32(&t.status, s&(parked|waitBits|epochBits)|uint32(signal))
			t.Refused(err)
		}
		return err
	}
}

// wakeUnusually is for a wait with status s that is sampled or in place. It reports
// whether that leaves the driver nothing to do.
func (t *Thread) wakeUnusually(s uint32) bool {
	if s&(uint32(sampled)<<waitShift) != 0 {
		t.noteReady()
	}
	if s&inPlace != 0 {
		t.extras.Load().wake <- struct{}{}
	}
	return s&inPlace != 0
}

// Refused reports that t's scheduler would not take it.
func (t *Thread) Refused(err error) {
	event.Emit(event.Event{Kind: event.SubmitFailed, Thread: t.id, Name: t.Name(), Err: err})
}

// Interrupted reports whether t's interrupt flag is set.
func (t *Thread) Interrupted() bool { return t.load()&uint32(Interrupt) != 0 }

// TakeInterrupt reports whether the interrupt flag of the caller, t, is set, and
// clears it unless t's scope has been cancelled.
func (t *Thread) TakeInterrupt() bool {
	for {
		s := t.load()
		if s&uint32(Interrupt) == 0 {
			return false
		}
		if s&canceled != 0 || t.swap(s, s&^uint32(Interrupt)) {
			return true
		}
	}
}

// Submit lets the next TakeSubmission succeed.
func (t *Thread) Submit() { atomic.OrUint32(&t.status, submitted) }

// TakeSubmission reports whether the caller is the one to act on the last Submit.
func (t *Thread) TakeSubmission() bool {
	return atomic.AndUint32(&t.status, ^uint32(submitted))&submitted != 0
}

// A State is where a thread is in its life.
type State uint8

// The states.
const (
	New State = iota
	Runnable
	Blocked
	Waiting
	TimedWaiting
	Terminated
)

var stateNames = []string{"new", "runnable", "blocked", "waiting", "timed_waiting", "terminated"}

func (s State) String() string { return stateNames[s] }

// MarshalText returns the state's name.
func (s State) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText is the reverse of MarshalText.
func (s *State) UnmarshalText(name []byte) error {
	i := slices.Index(stateNames, string(name))
	if i < 0 {
		return fmt.Errorf("%q is not a thread state", name)
	}
	*s = State(i)
	return nil
}

// State samples t's state.
func (t *Thread) State() State { return stateOf(t.load()) }

func stateOf(s uint32) State {
	switch {
	case s&ended != 0:
		return Terminated
	case s&started == 0:
		return New
	case s&parked == 0:
		return Runnable
	case Wait(s>>waitShift)&Entering != 0:
		return Blocked
	case Wait(s>>waitShift)&Timed != 0:
		return TimedWaiting
	}
	return Waiting
}
