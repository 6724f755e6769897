package goruntime

import (
	"sync"
	"sync/atomic"
)

// Goroutine states and wait reasons, as the runtime numbers them.
const (
	statusRunnable = 1
	StatusRunning  = 2
	statusSyscall  = 3
	StatusWaiting  = 4
	statusScan     = 0x1000 // a lock on the goroutine's stack
	StatusScanning = StatusWaiting | statusScan

	reasonIO        = 2
	reasonFirstUser = 13 // semacquire, sleep, channels, select, then package sync
	reasonLastUser  = 25
	ReasonCoroutine = 38
)

// An Activity is what a goroutine is doing, seen from outside.
type Activity uint8

// The activities.
const (
	Running   Activity = iota
	Preempted          // runnable, and waiting for a processor
	InSyscall          // or in C
	Blocked            // on a channel, a lock, a timer or the network
	Switched           // suspended by a coroutine switch
	InRuntime          // waiting for the collector, say
)

func (g G) status() *uint32   { return At[uint32](uintptr(g) + Layout.Status) }
func (g G) waitReason() uint8 { return *At[uint8](uintptr(g) + Layout.WaitReason) }
func (g G) m() uintptr        { return *g.word(GM) }

func (g G) word(off uintptr) *uintptr { return At[uintptr](uintptr(g) + off) }
func (g G) flag(off uintptr) *bool    { return At[bool](uintptr(g) + off) }

// Activity samples what g is doing.
func (g G) Activity() Activity {
	switch atomic.LoadUint32(g.status()) &^ statusScan {
	case StatusRunning:
		return Running
	case statusRunnable:
		return Preempted
	case statusSyscall:
		return InSyscall
	case StatusWaiting:
		switch reason := g.waitReason(); {
		case reason == ReasonCoroutine:
			return Switched
		case g.m() == 0 && (reason == reasonIO || reasonFirstUser <= reason && reason <= reasonLastUser):
			return Blocked // one that is stopping the world also waits, but keeps its m
		}
	}
	return InRuntime
}

// A Hold keeps the collector, the tracer and the goroutine profile off the stack
// of a suspended goroutine. The holder cannot be preempted and must not block.
type Hold struct{ scanning G }

// Hold takes hold of g, which the caller owns and weft has suspended. It costs
// no atomic operation unless something could be reading stacks.
func (g G) Hold() Hold { return g.hold(false) }

func (g G) hold(always bool) Hold {
	for {
		procPin()
		if *Layout.Profiling {
			profileFirst(g, nil, osyield) // the profile reads stacks without the scan bit
		}
		if !always && !*Layout.Marking && !*Layout.Tracing {
			return Hold{}
		}
		if atomic.CompareAndSwapUint32(g.status(), StatusWaiting, StatusScanning) {
			return Hold{g}
		}
		procUnpin()
		osyield()
	}
}

// Release ends the hold.
func (h Hold) Release() {
	if h.scanning != 0 {
		atomic.StoreUint32(h.scanning.status(), StatusWaiting)
	}
	procUnpin()
}

// outsider is held by whoever calls seize.
var outsider sync.Mutex

// seize takes the scan bit of a stopped goroutine that the caller does not own,
// and returns the status to put back. The caller holds outsider and cannot be
// preempted.
//
// Outside a collection the assembly switch resumes a goroutine with a plain
// store, which would wipe the bit. So seize gives up on any that weft has
// suspended, and on one whose bit has gone by the time that is ruled out.
func (g G) seize() (status uint32, ok bool) {
	status = atomic.LoadUint32(g.status())
	if status != StatusWaiting && status != statusRunnable || !atomic.CompareAndSwapUint32(g.status(), status, status|statusScan) {
		return 0, false
	}
	suspendedByWeft := status == StatusWaiting && g.waitReason() == ReasonCoroutine && g.hasLocal()
	if suspendedByWeft || g.m() != 0 || atomic.LoadUint32(g.status()) != status|statusScan {
		atomic.CompareAndSwapUint32(g.status(), status|statusScan, status)
		return 0, false
	}
	return status, true
}
