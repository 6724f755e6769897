package carrier

import (
	"runtime"
	"sync/atomic"

	"github.com/weft/weft/arch"
	"github.com/weft/weft/internal/goruntime"
)

// An outsider can shut a carrier out of its lane at any moment when no carrier code
// is running. The carrier's side of that costs no atomic operation: it raises busy
// and reads the verdict, while the outsider sets the verdict, fences, and reads busy.
//
//	none      -> contested   the outsider, to begin
//	contested -> none        either side, if the carrier is or becomes busy
//	contested -> borrowed    a thief, who then puts back none
//	contested -> lost        the sentinel
//	none      -> lost        the thread itself, before it blocks
const (
	none = iota
	contested
	borrowed
	lost
)

// enter begins a stretch of carrier code on a thread's stack. It fails if the lane
// has been handed over.
func (c *carrier) enter() bool {
	c.busy++
	return c.verdict.Load() == none || c.contest()
}

func (c *carrier) contest() bool {
	for {
		switch c.verdict.Load() {
		case none:
			return true
		case lost:
			return false
		case contested:
			c.verdict.CompareAndSwap(contested, none)
		case borrowed:
			runtime.Gosched()
		}
	}
}

func (c *carrier) exit() { arch.StoreRelease(&c.busy, c.busy-1) }

func (c *carrier) lost() bool { return c.verdict.Load() == lost }

func (c *carrier) runningG() goruntime.G { return goruntime.G(atomic.LoadUintptr(&c.running)) }

// exclude is the outsider's side. It reports whether it has set the verdict.
func (c *carrier) exclude(verdict uint32) bool {
	if atomic.LoadUint32(&c.busy) != 0 || !c.contestant.TryLock() {
		return false
	}
	defer c.contestant.Unlock()
	g := c.runningG()
	if !c.verdict.CompareAndSwap(none, contested) {
		return false
	}
	// A goroutine that has stopped has been through a fence, and passes another
	// before it goes on.
	if a := g.Activity(); a != goruntime.Blocked && a != goruntime.InSyscall && a != goruntime.Preempted {
		arch.FenceAll()
	}
	if atomic.LoadUint32(&c.busy) != 0 || c.runningG() != g {
		c.verdict.CompareAndSwap(contested, none)
		return false
	}
	return c.verdict.CompareAndSwap(contested, verdict)
}
