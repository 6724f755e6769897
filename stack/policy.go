package stack

import (
	"cmp"
	"math"
	"sync/atomic"
	"time"

	"github.com/weft/weft/internal/config"
)

const (
	largestEvicted       = 16 << 10 // bytes; a deeper stack is left to the sweeper
	defaultResidentLimit = 131072
	usualFootprint       = 4 << 10 // of a host's stack, until a sweep has measured it

	sweepPeriod      = 250 * time.Millisecond // a stack is frozen after one or two
	quickSweepPeriod = 50 * time.Millisecond
)

// A policy decides which stacks are frozen, and by whom. Resident stacks are the
// nursery and frozen ones the old space, and the modes are named for JRockit's.
//
//	               a switch freezes          the sweeper freezes
//	throughput     up to largestEvicted      any
//	pausetime      none                      any, and sooner
//	deterministic  up to switchbytes         up to switchbytes, which so bounds a thaw too
//
// Over the budget, a switch freezes whatever the sweeper may.
type policy struct {
	evicted, swept uintptr // the largest stacks that are frozen
	residentLimit  int64   // hosts
	budget         int64   // bytes
	period         time.Duration
}

var (
	currentPolicy atomic.Pointer[policy]
	// footprint is the mean size of a host's stack at the last sweep.
	footprint atomic.Int64
)

func init() {
	config.OnChange(func(c *config.Config) {
		if old := currentPolicy.Swap(policyOf(c)); old != nil && hosts.count.Load() > 0 {
			sweeper.wake()
		}
	})
}

func policyOf(c *config.Config) *policy {
	p := &policy{
		evicted: largestEvicted, swept: math.MaxUint, period: sweepPeriod,
		residentLimit: int64(cmp.Or(c.ResidentStacks, defaultResidentLimit)),
		budget:        cmp.Or(c.StackBudget, math.MaxInt64),
	}
	if c.StackBudget != 0 {
		p.period = quickSweepPeriod // it is the sweeper that measures the stacks
	}
	switch c.StackMode {
	case "pausetime":
		p.evicted, p.period = 0, quickSweepPeriod
	case "deterministic":
		p.evicted = uintptr(min(c.SwitchBytes, math.MaxInt32))
		p.swept = p.evicted
	}
	return p
}

func (p *policy) overBudget() bool {
	return hosts.count.Load()*cmp.Or(footprint.Load(), usualFootprint) > p.budget
}

// shouldEvict reports whether a stack that finds no idle host should take one from
// the nursery, rather than have one made.
func shouldEvict(restless bool) bool {
	p := currentPolicy.Load()
	return p.evicted > 0 && (!restless || hosts.count.Load() >= p.residentLimit) || p.overBudget()
}

// mayEvict reports whether a stack of that size may be frozen during a switch.
func mayEvict(size uintptr) bool {
	p := currentPolicy.Load()
	return size <= p.evicted || size <= p.swept && p.overBudget()
}
