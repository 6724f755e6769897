package carrier

import (
	"sync/atomic"

	"github.com/weft/weft/internal/config"
	"github.com/weft/weft/internal/event"
	"github.com/weft/weft/internal/goruntime"
	"github.com/weft/weft/stack"
)

// Detach lets the calling thread, whose own host is h, go on as an ordinary
// goroutine. If it has a carrier, the lane is handed over at once.
func Detach(h *stack.Host) {
	c := carrierOf(h)
	if c == nil {
		return
	}
	h.Carrier = nil
	c.unlock()
	if c.enter() {
		c.verdict.Swap(lost) // a handshake with standBy
		c.summonSentinel()
	}
}

// armSentinel leaves the sentinel to run next on this processor.
func (l *lane) armSentinel() {
	if g := l.takeSentinel(); g != 0 {
		l.armedOn.Store(int32(goruntime.ProcessorHint()))
		g.ReadyQuietly()
	}
}

// summonSentinel has the sentinel run soon, if it is not about to.
func (l *lane) summonSentinel() {
	if g := l.takeSentinel(); g != 0 {
		l.armedOn.Store(-1)
		g.Ready()
	}
}

func (l *lane) takeSentinel() goruntime.G {
	if l.sentinel.Load() == 0 {
		return 0
	}
	return goruntime.G(l.sentinel.Swap(0))
}

// standWatch returns the caller's carrier once it has taken the lane over, or nil
// once the lane is retired.
func (l *lane) standWatch() *carrier {
	for !l.retired.Load() {
		old := l.carrier.Load()
		if old.lost() || l.depose(old) {
			return l.takeOver(old)
		}
		goruntime.Park(standBy, l)
	}
	return nil
}

// standBy runs on the scheduler's stack.
func standBy(g goruntime.G, l *lane) (parked bool) {
	c := l.carrier.Load()
	l.sentinel.Swap(uintptr(g))
	missedSummons := c.lost() || l.retired.Load()
	return !missedSummons || !l.sentinel.CompareAndSwap(uintptr(g), 0)
}

// depose takes the lane from c if its thread has stopped, or has run too long.
func (l *lane) depose(c *carrier) bool {
	if atomic.LoadUint32(&c.busy) != 0 {
		return false
	}
	t, reason := c.current.Load(), l.grounds(c, c.runningG().Activity())
	if reason == "" || t == nil || !c.exclude(lost) {
		return false
	}
	t = c.current.Load()
	habitOf(t).noteHandOver(l.armedOn.Load() < 0)
	if event.Observed(event.HandOver) {
		// On a goroutine of its own: an observer must not hold up the lane.
		go event.Emit(event.Event{Kind: event.HandOver, Thread: t.ID(), Name: t.Name(), Carrier: l.name, Reason: reason, Entry: t.Entry()})
	}
	return true
}

// grounds returns why c should lose the lane, or "".
func (l *lane) grounds(c *carrier, activity goruntime.Activity) string {
	if activity == goruntime.Blocked {
		return "blocked in Go"
	}
	stalled, slice := nanotime()-c.checkedIn.Load(), int64(config.Get().TimeSlice)
	if l.pacer.thread != nil || l.pool.returning.Load() > 0 {
		slice = min(slice, longestAside)
	}
	// If we are running where we were left, then the thread is not.
	displaced := int32(goruntime.ProcessorHint()) == l.armedOn.Load()
	switch {
	case activity == goruntime.InSyscall && (displaced || stalled > int64(monitorPeriod)):
		return "system call or C"
	case activity == goruntime.Switched && (displaced || stalled > slice/10):
		return "stopped in a continuation or iterator"
	case activity == goruntime.Preempted && stalled > slice/10, stalled > slice:
		return "time slice"
	}
	return ""
}

// takeOver makes the caller the lane's carrier. The old one's goroutine is suspended
// in its switch to the thread, which will not switch back: it is the new sentinel.
func (l *lane) takeOver(old *carrier) *carrier {
	c := l.newCarrier()
	l.sentinel.Store(uintptr(old.home.G()))
	l.pacer.patience = 0   // the turn that it stepped aside for is over
	old.current.Store(nil) // the thread's host still points to old
	p := l.pool
	p.handedOver.Store(c.checkedIn.Load())
	p.counts.handOvers.Add(1)
	if old.locked.Load() {
		p.strand(old)
	}
	return c
}
