package carrier

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weft/weft/arch"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/stack"
)

const (
	// searchTime is how long a lane looks for work while others are busy. Sleeping
	// and being woken costs about as much.
	searchTime = int64(30 * time.Microsecond)
	// lookInterval spaces its looks, each of which costs the victims a cache miss.
	lookInterval = int64(3 * time.Microsecond)
)

// A lane is a run queue that outlives its carriers. Unless noted, a field is for
// its carrier.
type lane struct {
	queue      queue[thread.Thread]
	brood      brood
	pacer      pacer
	dispatches uint32 // read by thieves
	short      uint32 // a queue of up to this many is likely to be run here before help pays; see expect
	hushed     bool   // its short queue has not been worth stealing from; thieves write it too
	searching  bool
	raidedAt   int64
	pool       *Pool

	carrier  atomic.Pointer[carrier] // written by the sentinel
	sentinel atomic.Uintptr          // its g, while it is parked and anyone's to ready
	armedOn  atomic.Int32            // the processor that it was left on, or -1

	idleState
	idleSince atomic.Int64 // 0 while active
	retired   atomic.Bool
	number    int
	name      string
	_         [arch.CacheLine]byte
}

func newLane(p *Pool, number int, name string) *lane {
	l := &lane{pool: p, number: number, name: name, searching: true, short: 1}
	l.initIdle()
	l.queue.init(initialRing)
	l.newCarrier()
	return l
}

func (l *lane) newCarrier() *carrier {
	c := &carrier{lane: l, busy: 1}
	c.checkedIn.Store(nanotime())
	l.carrier.Store(c)
	return c
}

func (l *lane) start() {
	go l.serve(nil)
	go l.serve(l.carrier.Load())
}

// serve is the life of a lane's two goroutines, which change roles at each hand-over.
func (l *lane) serve(c *carrier) {
	for home := stack.Here(); ; c = nil {
		if c == nil {
			if c = l.standWatch(); c == nil {
				return
			}
		}
		c.home = home
		if !c.carry() {
			l.retired.Swap(true) // a handshake with standBy
			l.summonSentinel()
			return
		}
	}
}

// expect notes that t is being queued. New threads often end at once, so a run of them may be over before a
// thief could gain. A thread that has run before is likely to go on, wherever it is.
func (l *lane) expect(t *thread.Thread) {
	if l.short = 1; !t.Stack().Started() {
		l.short = stride
	}
}

// offerWork wakes another lane to share the queue, if one is wanted. A short queue is
// usually about to be run here, so for that it tries only once in a turn.
func (l *lane) offerWork() {
	if !l.hushed || l.queue.tail-l.queue.cleared > l.short {
		l.offerWorkSlowly()
	}
}

func (l *lane) offerWorkSlowly() {
	if l.pool.wanted.Load() && l.needsHelp(0) {
		l.hushed = true
		l.pool.wake()
	}
}

// needsHelp reports whether l has more than that many threads queued, and is not
// known to get through them by itself.
func (l *lane) needsHelp(queued uint32) bool {
	if l.hushed {
		queued = l.short
	}
	return l.queue.size() > queued
}

// search looks for threads to steal for a while, and reports whether it has any.
func (c *carrier) search() bool {
	p := c.pool
	if p.active.Load() == 1 {
		return false
	}
	if !c.searching {
		p.mu.Lock()
		// More searchers than workers would only slow the workers down.
		if c.searching = 2*p.searching < int(p.active.Load()); c.searching {
			p.searching++
		}
		p.unlock()
	}
	var seen sighting
	for began, now := nanotime(), int64(0); c.searching; {
		if c.fetch() || c.stealAny(&seen) {
			return true
		}
		if now-began > searchTime || p.active.Load() == 1 {
			break
		}
		if now == 0 {
			runtime.Gosched() // the last thread may have readied a goroutine here
		}
		for until := nanotime() + lookInterval; now < until; now = nanotime() {
			arch.Spin(8)
		}
		c.checkedIn.Store(now)
	}
	return false
}

// A sighting is of a lane's short queue.
type sighting struct {
	lane               *lane
	queued, dispatches uint32
}

// stealAny takes half of some lane's queue. It leaves a short one alone unless a
// thread has been waiting there since the last look: moving threads that are about
// to run, or that take turns, costs more than it saves.
func (c *carrier) stealAny(seen *sighting) bool {
	last := *seen
	*seen = sighting{}
	if last.lane != nil {
		if !last.served() {
			if c.stealFrom(last.lane) {
				return true
			}
		} else if !last.lane.hushed {
			last.lane.hushed = true
		}
	}
	lanes := *c.pool.lanes.Load()
	first := rand.IntN(len(lanes))
	for i := range lanes {
		victim := lanes[(first+i)%len(lanes)]
		switch size := victim.queue.size(); {
		case victim == c.lane:
		case size > victim.short:
			if c.stealFrom(victim) {
				return true
			}
		case size > seen.queued:
			*seen = sighting{victim, size, atomic.LoadUint32(&victim.dispatches)}
		}
	}
	return false
}

// served reports whether the threads that were seen have been run, or are about to be.
func (s sighting) served() bool {
	return atomic.LoadUint32(&s.lane.dispatches)-s.dispatches >= s.queued ||
		s.queued == 1 && atomic.LoadUint32(&s.lane.carrier.Load().busy) != 0
}

func (c *carrier) stealFrom(victim *lane) bool {
	n := c.queue.steal(&victim.queue, 2)
	if n == 0 {
		n = c.raid(victim)
	}
	if n > 0 {
		victim.hushed = false
		c.pool.counts.steals.Add(int64(n))
	}
	return n > 0
}

// raid takes the lone thread from a private queue, and returns how many it took.
// That needs a fence on every processor, so the victim then stays public for a while.
func (c *carrier) raid(victim *lane) uint32 {
	var t *thread.Thread
	if owner := victim.carrier.Load(); victim.queue.lone.Load() != nil && owner.exclude(borrowed) {
		t = victim.queue.takeLone()
		victim.queue.private, victim.raidedAt = false, nanotime()
		owner.verdict.Store(none)
	}
	if t == nil {
		return 0
	}
	c.queue.push(t)
	return 1
}

// stopSearching is called when the carrier has found a thread. If there are more,
// another lane takes up the search.
func (c *carrier) stopSearching() {
	if !c.searching {
		return
	}
	p := c.pool
	c.searching = false
	p.mu.Lock()
	p.searching--
	p.unlock()
	if p.wanted.Load() && (c.queue.size() > 0 || p.hasBacklog()) {
		p.wake()
	}
}

// hasBacklog reports whether there is work that a searcher would take at once.
func (p *Pool) hasBacklog() bool {
	// The lock orders this with post, which pushes and then reads wanted.
	p.inboxMu.Lock()
	posted := p.inbox.size() > 0
	p.inboxMu.Unlock()
	return posted || slices.ContainsFunc(*p.lanes.Load(), func(l *lane) bool { return l.needsHelp(1) })
}
