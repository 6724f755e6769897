package thread

import (
	"context"
	"sync/atomic"
	"time"
)

// A Simulator is what package sim's Simulation offers the packages below it.
type Simulator interface {
	Simulation
	// Preempt may let other threads run before the caller, and sets its Calm.
	Preempt()
	// Escaped fails the run, because the caller did what the seed does not decide.
	Escaped(what string)
	// Watch rings the alarm once ctx has ended, unless stop is called first.
	Watch(ctx context.Context, alarm Alarm) (stop func() bool)
	// WithTimeout is context.WithTimeoutCause in virtual time.
	WithTimeout(parent context.Context, d time.Duration, cause error) (context.Context, context.CancelFunc)
}

// Simulated begins a simulation's record of a thread.
type Simulated struct {
	Calm  int32 // calls of Interleave that are to pass
	Timer Timer // for its waits, at less cost than a pooled one
}

// Simulated returns nil unless t has been started in a simulation.
func (t *Thread) Simulated() *Simulated {
	if x := t.extras.Load(); x != nil {
		return x.Simulated
	}
	return nil
}

// Simulator returns the simulation of h's threads, or nil.
func (h *Home) Simulator() Simulator {
	if h.Simulation == nil {
		return nil
	}
	sim, _ := h.Simulation.(Simulator)
	return sim
}

// Interleave marks a point at which a simulation may switch from the caller, t, to
// another thread. The caller must hold no lock of weft's own.
func (t *Thread) Interleave() {
	if t.Home().Simulation != nil {
		t.interleave()
	}
}

// EverSimulated is set before the process's first simulation starts a thread.
var EverSimulated atomic.Bool

// Interleave is Thread.Interleave for a caller that has no other use for its thread.
func Interleave() {
	if EverSimulated.Load() {
		interleaveCurrent()
	}
}

//go:noinline
func interleaveCurrent() { Current().Interleave() }

func (t *Thread) interleave() {
	if s := t.Simulated(); s != nil && s.Calm > 0 {
		s.Calm--
	} else if sim := t.Home().Simulator(); sim != nil {
		sim.Preempt()
	}
}

// Unpublish undoes Parked, for a driver that is going to resume t unasked.
func (t *Thread) Unpublish() { atomic.AndUint32(&t.status, ^uint32(parked|waitBits)) }

// Abandon ends a thread whose stack was unwound past its last act.
func (t *Thread) Abandon() { t.end() }
