package wsync

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/arch"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/internal/waitq"
	"github.com/weft/weft/park"
)

// A selection is a Select that found no case ready, and waits in the queue of each
// of its channels. It holds one guard at a time. The first channel to decide it has
// it; a timer or a context only wakes it, to poll again.
type selection struct {
	decided  uint32
	thread   *thread.Thread
	waiters  []partyWaiter // one for each case that has been enlisted
	contexts []context.Context
	native   *nativeWait
	timer    thread.Timer
	watches  *[]park.StandingWatch
}

// A simulation's selections are kept apart: they have no cleanup, which would reach
// into it from outside if their thread were unwound.
var selections, simulatedSelections sync.Pool

func selectionsFor(me *thread.Thread) *sync.Pool {
	if me.Home().Simulation != nil {
		return &simulatedSelections
	}
	return &selections
}

func newSelection(me *thread.Thread, cases int) *selection {
	s, _ := selectionsFor(me).Get().(*selection)
	if s == nil {
		s = new(selection)
	}
	s.thread, s.waiters = me, slices.Grow(s.waiters, cases)
	return s
}

// decide reports whether the caller is the first, and so the one to end s's wait.
func (s *selection) decide() bool { return atomic.CompareAndSwapUint32(&s.decided, 0, 1) }

// enlist has each case wake s. It stops and reports false at one that has become ready.
func (s *selection) enlist(cases []Case) bool {
	if slices.ContainsFunc(cases, func(c Case) bool { return c.kind == nativeCase }) {
		s.native = startNativeWait(s.thread, cases) // before any channel can see s
	}
	for i := range cases {
		s.waiters = s.waiters[:i+1]
		switch c := &cases[i]; c.kind {
		case recvCase, sendCase:
			if !s.join(c, &s.waiters[i]) {
				return false
			}
		case contextCase:
			s.watch(c.on.(context.Context))
		}
	}
	return true
}

func (s *selection) join(c *Case, w *partyWaiter) bool {
	ch, capacity := c.on.(selectable).untyped()
	ours, theirs, idleCount := &ch.receivers, &ch.senders, 0
	if c.kind == sendCase {
		ours, theirs, idleCount = theirs, ours, capacity
	}
	w.Thread, w.Value = s.thread, party{c.value, s}
	ch.guard.Lock()
	other := theirs.Front()
	for other != nil && other.Value.choice == s {
		other = other.Next()
	}
	idle := other == nil && ch.count == idleCount && !ch.closed
	if idle {
		ours.Push(w)
	}
	ch.guard.Unlock()
	return idle
}

// watch has ctx wake s. The watch outlasts the Select, since a loop mostly gets the
// same selection back from the pool. It ends when the pool drops that.
func (s *selection) watch(ctx context.Context) {
	if s.watches == nil {
		s.watches = new([]park.StandingWatch)
		if s.thread.Home().Simulation == nil {
			runtime.AddCleanup(s, clearWatches, s.watches)
		}
	}
	i := len(s.contexts)
	if s.contexts = append(s.contexts, ctx); i == len(*s.watches) {
		*s.watches = append(*s.watches, park.StandingWatch{})
	}
	(*s.watches)[i].Set(s.thread, ctx)
}

func clearWatches(watches *[]park.StandingWatch) {
	for i := range *watches {
		(*watches)[i].Clear()
	}
}

type selecting struct{}

func (selecting) Holder() *thread.Thread { return nil }
func (selecting) String() string         { return "wsync.Select" }

var selectBlocker = &thread.Blocker{Resource: selecting{}}

// await waits until a case may be ready, limit would give up, or the time wakeAt
// unless that is 0. It reads the clock only if nothing else explains a wakeup.
func (s *selection) await(limit *park.Wait, wakeAt int64) {
	me, signals := s.thread, thread.Wakeup
	if limit.Interruptible {
		signals |= thread.Interrupt
	} else {
		s.watch(limit.Context)
	}
	if wakeAt != 0 {
		signals |= thread.Timed
		s.timer = thread.Timer{When: wakeAt, Alarm: thread.Alarm{Thread: me}}
		me.Home().Clock.Start(&s.timer)
	}
	me.SetBlocker(selectBlocker)
	for woken := false; !s.stirred() && !(limit.Interruptible && me.Interrupted()); woken = true {
		if woken && wakeAt != 0 && me.Home().Clock.Nanotime() >= wakeAt {
			break
		}
		me.Await(signals)
	}
	me.SetBlocker(nil)
	if wakeAt != 0 {
		me.Home().Clock.Stop(&s.timer)
		s.timer = thread.Timer{}
	}
	if !limit.Interruptible {
		(*s.watches)[len(s.contexts)-1].Clear()
	}
}

func (s *selection) stirred() bool {
	if s.answered() >= 0 || s.native != nil && s.native.over.Load() {
		return true
	}
	return slices.ContainsFunc(s.contexts, func(ctx context.Context) bool { return ctx.Err() != nil })
}

// answered returns the index of the case whose channel has ended s's wait, or -1.
func (s *selection) answered() int {
	for i := range s.waiters {
		if s.waiters[i].Outcome() != waitq.Pending {
			return i
		}
	}
	return -1
}

// conclude ends the wait, and recycles s. It returns the case that was taken, or -1.
func (s *selection) conclude(cases []Case) (taken int, err error) {
	answered := s.answered()
	if answered < 0 && !s.decide() {
		waitq.Forever.Until(s.thread, func() bool { return s.answered() >= 0 })
		answered = s.answered()
	}
	for i := range s.waiters {
		if w := &s.waiters[i]; i != answered && w.Thread != nil {
			leave(&cases[i], w)
		}
	}
	taken = -1
	if s.native != nil && s.native.withdraw() {
		taken, err = s.native.result(cases)
	} else if answered >= 0 {
		switch s.waiters[answered].Outcome() {
		case delivered:
			taken = answered
		case refused:
			taken, err = answered, ErrClosed
			if c := &cases[answered]; c.kind == recvCase {
				c.on.(selectable).zero(c.value)
			}
		}
	}
	s.recycle()
	return taken, err
}

func leave(c *Case, w *partyWaiter) {
	ch, _ := c.on.(selectable).untyped()
	q := &ch.receivers
	if c.kind == sendCase {
		q = &ch.senders
	}
	ch.guard.Lock()
	if q.Has(w) {
		q.Remove(w)
	}
	ch.guard.Unlock()
}

func (s *selection) recycle() {
	pool := selectionsFor(s.thread)
	if s.watches != nil && pool == &simulatedSelections {
		clearWatches(s.watches) // they belong to this run
	}
	clear(s.waiters)
	clear(s.contexts)
	s.thread, s.native, s.waiters, s.contexts = nil, nil, s.waiters[:0], s.contexts[:0]
	arch.StoreRelease(&s.decided, 0)
	pool.Put(s)
}

// secure is for whoever has met w, which is of a Select, and holds no guard. It
// reports whether that can be given w's case. If a Go channel was first, it wakes w.
func secure(w *partyWaiter) bool {
	if native := w.Value.choice.native; native != nil && native.withdraw() {
		w.Wake(retry)
		return false
	}
	return true
}
