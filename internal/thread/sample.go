package thread

import (
	"math"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/weft/weft/arch"
	"github.com/weft/weft/internal/event"
)

// A wait can cost 30 ns and a report of one a microsecond, so a recording takes one
// in every so many, at random, and gives it that weight. The number doubles each
// time that a budget is spent, and falls again when things are calm: a quiet
// program is recorded in full, and a busy one pays the same however busy it is.
const (
	sampleBudget = 32
	// SamplingPeriod is how often RelaxSampling is to be called.
	SamplingPeriod = 20 * time.Millisecond

	sparsest = 1 << 24
	// meanSkip is how many waits a thread counts down, to save drawing lots for each.
	meanSkip = 32
)

var sampling struct {
	every atomic.Uint32 // a power of two, or 0 for none
	_     [arch.CacheLine]byte
	taken atomic.Uint32 // in this period
	// readied holds when sampled waits were signalled, by thread ID. A collision
	// only blurs one latency.
	readied [4096]atomic.Int64
}

// SetSampling starts the sampled events afresh, or stops them.
func SetSampling(on bool) {
	if on {
		sampling.taken.Store(0)
		sampling.every.Store(1)
	} else {
		sampling.every.Store(0)
	}
}

// RelaxSampling ends a period.
func RelaxSampling() {
	every, taken := sampling.every.Load(), sampling.taken.Swap(0)
	next := every
	for expected := max(taken, 1); expected < sampleBudget/2 && next > 1; expected *= 2 {
		next /= 2
	}
	sampling.every.CompareAndSwap(every, next)
}

// takeSample spends from the budget, and returns the sample's weight.
func takeSample() int {
	every := sampling.every.Load()
	if sampling.taken.Add(1)%sampleBudget == 0 && every < sparsest {
		sampling.every.CompareAndSwap(every, 2*every)
	}
	return int(max(every, 1))
}

// lifeSampled reports whether to sample t's start or end.
func (t *Thread) lifeSampled() bool {
	every := sampling.every.Load()
	return every != 0 && uint32(t.id*0x9e3779b97f4a7c15>>32)&(every-1) == 0
}

// waitDue is all that most waits pay. If it reports true, waitSampled decides.
func (t *Thread) waitDue() bool {
	if sampling.every.Load() == 0 {
		return false
	}
	t.skip--
	return t.skip <= 0
}

// waitSampled draws lots for the caller's wait.
func (t *Thread) waitSampled() bool {
	every, drawn := sampling.every.Load(), t.skip == 0
	if t.skip = 0; every > meanSkip {
		// Skips are geometric, so each wait has the same chance, a thread's first too.
		if !drawn {
			if t.skip = drawSkip() - 1; t.skip > 0 {
				return false
			}
		}
		t.skip, every = drawSkip(), every/meanSkip
	}
	return every != 0 && rand.Uint32()&(every-1) == 0 && t.Home().Simulation == nil
}

func drawSkip() int8 { return int8(min(1+rand.ExpFloat64()*(meanSkip-0.5), math.MaxInt8)) }

func (t *Thread) readiedAt() *atomic.Int64 {
	return &sampling.readied[t.id%uint64(len(sampling.readied))]
}

func (t *Thread) noteReady() { t.readiedAt().Store(GoClock{}.Nanotime()) }

// suspendSampled suspends the caller, t, and then reports the wait.
func (t *Thread) suspendSampled(w Wait) {
	e := t.describeWait(w)
	began := GoClock{}.Nanotime()
	if w != 0 {
		w |= sampled
	}
	if t.load()&limited != 0 {
		t.suspendLimited(w)
	} else {
		t.Home().Driver.Suspend(t, w)
	}
	t.reportWait(e, began)
}

// describeWait puts the event on the heap, to keep the waiting frames small.
//
//go:noinline
func (t *Thread) describeWait(w Wait) *event.Event {
	e := &event.Event{Kind: event.SampledWait, Thread: t.id, Name: t.Name(), Weight: takeSample()}
	if w == 0 {
		e.Kind = event.SampledYield
	} else if r := t.Resource(); r != nil {
		e.Resource = Describe(r)
		_, e.Contended = r.(Lock)
		if holder := r.Holder(); holder != nil {
			e.Holder = holder.publishedID()
		}
	}
	return e
}

//go:noinline
func (t *Thread) reportWait(e *event.Event, began int64) {
	now := GoClock{}.Nanotime()
	e.Duration = time.Duration(now - began)
	if ready := t.readiedAt().Load(); e.Kind == event.SampledYield {
		e.Latency = e.Duration
	} else if began <= ready && ready <= now {
		e.Latency = time.Duration(now - ready)
	}
	if event.Observed(e.Kind) {
		e.Stack = callers()
		event.Emit(*e)
	}
}
