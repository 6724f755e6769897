package stack

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/weft/weft/internal/event"
	"github.com/weft/weft/internal/goruntime"
)

const (
	sweepsToIdle = 4 // a host is retired after that many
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
	notice notice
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
	goruntime.Unattached(func() { time.AfterFunc(currentPolicy.Load().period, w.run) })
}

func (w *sweepState) run() {
	w.state.Swap(sweeperWaiting)
	if w.sweep() || !w.state.CompareAndSwap(sweeperWaiting, sweeperAsleep) {
		w.schedule()
	}
}

// sweep reports whether another could achieve anything.
func (w *sweepState) sweep() (again bool) { return w.pass(currentPolicy.Load().budget) }

// A pass is one sweep's progress.
type pass struct {
	trimming        bool
	largest         uintptr // stack that it may freeze
	excess          int64   // bytes of stacks over the budget; while there are any, age is no matter
	frozen, retired int
}

func (w *sweepState) pass(budget int64) (again bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sweeps++
	began, before := time.Now(), CurrentUsage()
	footprint.Store(before.ResidentBytes / int64(max(before.Hosts, 1)))
	p := pass{largest: currentPolicy.Load().swept, excess: before.ResidentBytes - budget}
	pressed := p.excess > 0
	p.trimming = w.sweeps%sweepsToTrim == 0 || pressed
	for h := range hosts.roster.All() {
		again = h.age(&p) || again
	}
	for _, h := range takeIdle(func(h *Host) bool {
		h.idleSweeps++
		return h.idleSweeps >= sweepsToIdle || pressed || p.trimming && h.mapping != nil
	}) {
		if h.idleSweeps >= sweepsToIdle || pressed {
			h.retire()
			p.retired++
			continue
		}
		h.restart(goruntime.CodeOf(exit))
		h.trim()
		h.release()
	}
	if w.sweeps%sweepsToTrim == 0 || !again || budget == 0 {
		hosts.roster.Compact()
		for _, fn := range w.after {
			fn()
		}
	}
	w.notice.update()
	if p.frozen+p.retired > 0 && event.Observed(event.Sweep) {
		go event.Emit(event.Event{Kind: event.Sweep, Duration: time.Since(began), Frozen: p.frozen, Retired: p.retired})
	}
	return again
}

// age moves the occupant of h a step towards being frozen, and reports whether h
// is worth another look.
func (h *Host) age(p *pass) bool {
	s, found := h.takeOccupant()
	if s == nil {
		// One that is blocked in Go may stay so for good. The next collection wakes us.
		activity := h.context.G.Activity()
		return h.occupant() == &h.vacancy || activity == goruntime.Running || activity == goruntime.Preempted
	}
	if found&^held == suspended && p.excess <= 0 {
		if p.trimming {
			h.trim()
		}
		s.publish(stale | found&held)
		return true
	}
	if size := h.footprint(); h.used() <= p.largest && s.freeze(found) {
		if p.frozen++; p.excess > 0 {
			h.retire() // if it were idle, a carrier would take it again
			p.excess -= size
			p.retired++
		} else {
			h.release()
		}
		return true
	}
	h.trim()
	s.publish(stale | found&held)
	return false
}

// Compact freezes every suspended stack that the mode allows, and retires the idle hosts.
func Compact() {
	if Fallback() == nil {
		sweeper.pass(0)
	}
}

// AfterSweeps adds a chore that the sweeper does about once a second while the
// program is busy, and once more when it falls idle.
func AfterSweeps(chore func()) {
	sweeper.mu.Lock()
	defer sweeper.mu.Unlock()
	sweeper.after = append(sweeper.after, chore)
}
