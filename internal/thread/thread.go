// Package thread is the core of a thread: its identity, its state, and the signals
// that it waits for. A [Driver] decides how it is run, and a [Clock] what time is.
//
// Every goroutine has a Thread, so whatever is built on this package works alike
// for virtual threads, platform threads and plain goroutines.
package thread

import (
	"iter"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/weft/weft/arch"
	"github.com/weft/weft/internal/goruntime"
	"github.com/weft/weft/internal/shard"
	"github.com/weft/weft/stack"
)

// A Thread is paid for a million times, so what few threads need is in [Extras].
type Thread struct {
	stack   stack.Stack // first, so that the two convert
	status  uint32
	notes   Notes
	skip    int8 // its own: waits until one may be sampled
	id      uint64
	extras  atomic.Pointer[Extras]
	joiner  atomic.Pointer[Thread] // the first; any others are in extras
	blocker atomic.Pointer[Blocker]
	cell    *shard.Cell[Thread]
}

// Notes are a driver's, for use by whoever is running or readying the thread.
type Notes struct {
	Leaving Wait  // what it suspended for
	Strikes uint8 // recent hand-overs
	Aloof   uint8 // resumptions to go as an ordinary goroutine
}

// A Home is what a group of threads has in common.
type Home struct {
	Kind   stack.Kind // first, so that the two convert; Thread must be set
	Driver Driver
	Clock  Clock
	// Virtual is false for platform threads and plain goroutines.
	Virtual bool
	// Inherited makes this the home of the threads that its threads create.
	Inherited bool
	// Simulation is set for threads whose every choice must follow from a seed.
	Simulation Simulation
}

// A Simulation stands in for the world. Packages that reach further into that, such
// as wnet, look for more methods on it.
type Simulation interface{ Random() uint64 }

// Random returns a random number, which in a simulation follows from the seed.
func (t *Thread) Random() uint64 {
	if sim := t.Home().Simulation; sim != nil {
		return sim.Random()
	}
	return rand.Uint64()
}

// A Driver runs threads.
type Driver interface {
	// Start has t run for the first time. It is called by t's starter, on here.
	Start(t *Thread, here *stack.Host) error
	// Ready has t, for which Parked returned true, run again.
	Ready(t *Thread) error
	// Suspend stops the caller, t. It must call either t.Block(w), or t.Parked(w)
	// once it is off t's stack. If w is 0, t only yields.
	Suspend(t *Thread, w Wait)
	// Carrier names what t is running on, or returns "".
	Carrier(t *Thread) string
}

// live holds the threads that have started and not ended.
var live shard.Roster[Thread]

// CompactAfterSweeps makes the engine's sweeper tidy the list of live threads, and
// keep the time by which waits are dated.
var CompactAfterSweeps = sync.OnceFunc(func() {
	stack.AfterSweeps(live.Compact)
	stack.AfterSweeps(Tick)
})

// All yields the threads that have started and not ended.
func All() iter.Seq[*Thread] {
	return func(yield func(*Thread) bool) {
		for t := range live.All() {
			if s := t.load(); s&started != 0 && s&ended == 0 && !yield(t) {
				return
			}
		}
	}
}

// Init prepares a zero Thread, which must be on the heap, to run body.
func (t *Thread) Init(home *Home, body func()) { t.stack.Init(&home.Kind, body) }

// Reserve gives t its ID before it starts. A thread that others can see before
// then needs this.
func (t *Thread) Reserve() { t.id = live.Serial() }

// Current returns the caller's thread.
func Current() *Thread {
	h := stack.Here()
	if h.Thread != nil {
		return of(h)
	}
	return enclosingOrNew(h)
}

func of(h *stack.Host) *Thread { return (*Thread)(unsafe.Pointer(h.Thread)) }

// Enclosing returns the thread of the caller, whose host is h. It may return nil
// for a plain goroutine.
func Enclosing(h *stack.Host) *Thread { return of(h.Root()) }

func enclosingOrNew(h *stack.Host) *Thread {
	if h = h.Root(); h.Thread == nil {
		t := new(Thread)
		t.Init(plain, nil)
		t.Reserve()
		arch.StoreRelease(&t.status, started)
		h.Thread = &t.stack
	}
	return of(h)
}

// ID returns t's number, which is positive and unique.
func (t *Thread) ID() uint64 { return t.id }

// Home returns t's home.
func (t *Thread) Home() *Home { return (*Home)(unsafe.Pointer(t.stack.Kind())) }

// Stack returns t's continuation.
func (t *Thread) Stack() *stack.Stack { return &t.stack }

// Notes returns the driver's notes on t.
func (t *Thread) Notes() *Notes { return &t.notes }

// Plain reports whether t stands for a goroutine that weft did not start.
func (t *Thread) Plain() bool { return t.Home() == plain }

// Name returns t's name.
func (t *Thread) Name() string {
	if x := t.extras.Load(); x != nil {
		return x.Name
	}
	return ""
}

// String returns, for example, "VirtualThread[#28,name]/runnable@worker-1".
func (t *Thread) String() string {
	var b strings.Builder
	switch {
	case t.Home().Virtual:
		b.WriteString("VirtualThread[#")
	case t.Plain():
		b.WriteString("Goroutine[#")
	default:
		b.WriteString("Thread[#")
	}
	b.WriteString(strconv.FormatUint(t.id, 10))
	if name := t.Name(); name != "" {
		b.WriteString("," + name)
	}
	state := t.State()
	b.WriteString("]/" + state.String())
	if state == Runnable && t.Home().Virtual && t.stack.Running() {
		if carrier := t.Home().Driver.Carrier(t); carrier != "" {
			b.WriteString("@" + carrier)
		}
	}
	return b.String()
}

// A Blocker says what a thread is waiting for. It must not change while it is set.
type Blocker struct{ Resource Resource }

// A Resource is something that threads wait for. Its methods are called from other
// goroutines at any time.
type Resource interface {
	// Holder returns the thread that must act before a waiter can go on, if known.
	// Deadlocks are found from it, so it must be nil rather than out of date.
	Holder() *Thread
	// String names the resource, the same way each time. It must not block.
	String() string
}

// A Lock is a Resource that its Holder owns, so that a wait for it is contention.
type Lock interface {
	Resource
	IsLock()
}

// SetBlocker records what the caller, t, is about to wait for, or nil.
func (t *Thread) SetBlocker(b *Blocker) { arch.StoreReleasePointer(&t.blocker, b) }

// Blocker returns what t is waiting for, if it said.
func (t *Thread) Blocker() *Blocker { return t.blocker.Load() }

// Entry returns the address of the code that t was started with, or 0 once it has ended.
//
//go:norace
func (t *Thread) Entry() uintptr {
	if body := t.stack.Body; body != nil {
		if k := t.Task(); k != nil {
			return k.Job.Entry()
		}
		return goruntime.CodeOf(body)
	}
	return 0
}
