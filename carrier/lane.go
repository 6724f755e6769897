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
	dispatches uint32 // read by thieves
	hushed     bool   // it has woken a lane for a lone thread, in vain so far; cleared by thieves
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
	l := &lane{pool: p, number: number, name: name, searching: true}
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

// offerWork wakes another lane to share the queue, if one is wanted. A lone thread
// is usually about to run here, so for that it tries only once in a turn.
func (l *lane) offerWork() {
	if l.pool.wanted.Load() && (!l.hushed || l.queue.tail != l.queue.cleared) {
		l.offerWorkSlowly()
	}
}

func (l *lane) offerWorkSlowly() {
	if size := l.queue.size(); size > 1 || size == 1 && !l.hushed {
		l.hushed = true
		l.pool.wake()
	}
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
	var lone sighting
	for began, now := nanotime(), int64(0); c.searching; {
		if c.fetch() || c.stealAny(&lone) {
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

// A sighting is of a lane with one thread queued.
type sighting struct {
	lane       *lane
	dispatches uint32
}

// stealAny takes half of some lane's queue. It takes a lone thread only if its
// lane has not moved since the last look: two threads that take turns are far
// faster on one carrier.
func (c *carrier) stealAny(lone *sighting) bool {
	last := *lone
	*lone = sighting{}
	lanes := *c.pool.lanes.Load()
	first := rand.IntN(len(lanes))
	for i := range lanes {
		victim := lanes[(first+i)%len(lanes)]
		size := victim.queue.size()
		if size == 0 || victim == c.lane {
			continue
		}
		if size == 1 && (last.lane == nil || !last.unmoved()) {
			*lone = sighting{victim, atomic.LoadUint32(&victim.dispatches)}
			continue
		}
		if size == 1 && victim != last.lane {
			continue
		}
		n := c.queue.steal(&victim.queue, 2)
		if n == 0 && size == 1 {
			n = c.raid(victim)
		}
		if n > 0 {
			victim.hushed = false
			c.pool.counts.steals.Add(int64(n))
			return true
		}
	}
	return false
}

// unmoved reports whether the lane is still running the thread that it was.
func (s sighting) unmoved() bool {
	return atomic.LoadUint32(&s.lane.dispatches) == s.dispatches && atomic.LoadUint32(&s.lane.carrier.Load().busy) == 0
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
	return posted || slices.ContainsFunc(*p.lanes.Load(), func(l *lane) bool { return l.queue.size() > 1 })
}
