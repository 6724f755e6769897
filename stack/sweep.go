package stack

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/weft/weft/internal/goruntime"
)

const (
	sweepPeriod  = 250 * time.Millisecond // a stack is frozen after one or two
	sweepsToIdle = 4                      // a host is retired after that many
	sweepsToTrim = 4
)

// The sweeper freezes stacks that stay suspended, retires hosts that stay idle,
// and trims mapped stacks. It stops when it has nothing left to do.
var sweeper sweepState

type sweepState struct {
	state  atomic.Uint32
	mu     sync.Mutex // held through a sweep
	sweeps uint
	after  []func()
}

// The values of sweepState.state.
const (
	sweeperAsleep  = iota
	sweeperWaiting // for its next sweep, which may be its last
	sweeperWoken   // something has happened since the last sweep began
)

func (w *sweepState) wake() {
	if w.state.Load() != sweeperWoken {
		w.wakeSlowly()
	}
}

func (w *sweepState) wakeSlowly() {
	if w.state.Swap(sweeperWoken) == sweeperAsleep {
		w.schedule()
	}
}

func (w *sweepState) schedule() {
	goruntime.Unattached(func() { time.AfterFunc(sweepPeriod, w.run) })
}

func (w *sweepState) run() {
	w.state.Store(sweeperWaiting)
	if w.sweep() || !w.state.CompareAndSwap(sweeperWaiting, sweeperAsleep) {
		w.schedule()
	}
}

// sweep reports whether another could achieve anything.
func (w *sweepState) sweep() (again bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sweeps++
	trimming := w.sweeps%sweepsToTrim == 0
	for h := range hosts.roster.All() {
		again = h.age(trimming) || again
	}
	for _, h := range takeIdle(func(h *Host) bool {
		h.idleSweeps++
		return h.idleSweeps >= sweepsToIdle || trimming && h.mapping != nil
	}) {
		if h.idleSweeps >= sweepsToIdle {
			h.retire()
			continue
		}
		h.restart(goruntime.CodeOf(exit))
		h.trim()
		h.release()
	}
	if trimming || !again {
		hosts.roster.Compact()
		for _, fn := range w.after {
			fn()
		}
	}
	return again
}

// age moves the occupant of h a step towards being frozen, and reports whether h
// is worth another look.
func (h *Host) age(trimming bool) bool {
	s, found := h.takeOccupant()
	if s == nil {
		// One that is blocked in Go may stay so for good. The next collection wakes us.
		activity := h.context.G.Activity()
		return h.occupant() == &h.vacancy || activity == goruntime.Running || activity == goruntime.Preempted
	}
	if found&^held == suspended {
		if trimming {
			h.trim()
		}
		s.publish(stale | found&held)
		return true
	}
	if s.freeze(found) {
		h.release()
		return true
	}
	h.trim()
	s.publish(found)
	return false
}

// AfterSweeps adds a chore that the sweeper does about once a second while the
// program is busy, and once more when it falls idle.
func AfterSweeps(chore func()) {
	sweeper.mu.Lock()
	defer sweeper.mu.Unlock()
	sweeper.after = append(sweeper.after, chore)
}

// Usage counts the engine's goroutines.
type Usage struct{ Hosts, Mapped int }

// CurrentUsage returns how many hosts exist, and how many have mmapped stacks.
func CurrentUsage() Usage { return Usage{int(hosts.count.Load()), int(mappings.inUse.Load())} }
