// Package carrier is the default scheduler of the assembly engine. Programs use
// package weft, not this one.
//
// A [Pool] has a lane for each processor in use. A lane is a FIFO run queue and two
// goroutines. One is the carrier: it holds the lock on an OS thread, and switches to
// a thread's host, which takes that lock along. A thread that parks switches
// straight to the next. The other is the sentinel: it is left runnable on the
// carrier's processor, so Go's scheduler runs it the moment a thread stops where
// weft cannot see. It then takes the queue over and becomes the carrier, and the
// thread goes on as an ordinary goroutine until it next parks.
package carrier

import (
	"cmp"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/arch"
	"github.com/weft/weft/internal/config"
	"github.com/weft/weft/internal/goruntime"
	"github.com/weft/weft/internal/shard"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/park"
	"github.com/weft/weft/stack"
)

// A Pool is a work-stealing scheduler, and its threads' thread.Driver.
type Pool struct {
	home  thread.Home
	name  string
	fixed int // the parallelism, or 0 to follow GOMAXPROCS

	// These are read often, and written seldom, under mu.
	lanes       atomic.Pointer[[]*lane]
	wanted      atomic.Bool // new work should wake a lane: there is room for one, and none is searching
	parallelism atomic.Int32
	handedOver  atomic.Int64 // when that last happened
	_           [arch.CacheLine]byte

	// inbox takes threads from whoever is not a carrier. inboxMu makes them its one owner.
	inboxMu shard.Mutex
	inbox   queue[thread.Thread]
	_       [arch.CacheLine]byte

	mu        shard.Mutex
	active    atomic.Int32 // lanes that are not idle
	searching int
	idle      []*lane // the longest idle first
	monitor   monitor
	counts    counts
	returning atomic.Int32 // starters that are waiting in paceOutsider
}

type counts struct{ steals, handOvers atomic.Int64 }

// NewPool returns a pool whose carriers are named prefix-1 and so on, and start
// when they are needed. The assembly engine must be in use.
func NewPool(prefix string, parallelism int) *Pool {
	p := &Pool{name: prefix, fixed: parallelism}
	p.home = thread.Home{
		Kind:   stack.Kind{Name: prefix, Thread: true, Entry: runThreads},
		Driver: p, Clock: park.WheelClock{}, Virtual: true,
	}
	p.inbox.init(initialRing)
	p.lanes.Store(new([]*lane))
	p.initMonitor()
	p.followProcessors()
	thread.CompactAfterSweeps()
	return p
}

// Home returns the home of p's threads.
func (p *Pool) Home() *thread.Home { return &p.home }

// Locks reports whether carriers lock their OS threads.
var Locks = sync.OnceValue(func() bool { return config.Get().Lock != "off" && !goruntime.MayUseIterPull() })

// processors is GOMAXPROCS as last seen, and busyLanes counts the active lanes of all pools.
var processors, busyLanes atomic.Int32

func (p *Pool) followProcessors() {
	n := int32(runtime.GOMAXPROCS(0))
	if processors.Load() != n {
		processors.Store(n)
	}
	if n = cmp.Or(int32(p.fixed), n); p.parallelism.Load() != n {
		p.mu.Lock()
		p.parallelism.Store(n)
		p.unlock()
	}
}

// unlock unlocks mu, and first brings wanted up to date.
func (p *Pool) unlock() {
	if wanted := p.searching == 0 && p.active.Load() < p.parallelism.Load(); p.wanted.Load() != wanted {
		p.wanted.Store(wanted)
	}
	p.mu.Unlock()
}

// Start implements thread.Driver.
func (p *Pool) Start(t *thread.Thread, here *stack.Host) error {
	t.Stack().InheritLabels(here)
	if habitOf(t).takeCredit() {
		t.Notes().Aloof++
	}
	p.Ready(t)
	if t.ID()%stride == 0 {
		p.pace(here)
	}
	return nil
}

// Ready implements thread.Driver.
func (p *Pool) Ready(t *thread.Thread) error {
	if notes := t.Notes(); notes.Aloof > 0 {
		notes.Aloof--
		runAloof(t)
		return nil
	}
	if h := stack.Pooled(); h != nil {
		if c := carrierOf(h); c != nil && c.pool == p && c.enter() {
			if !c.brood.open || !c.adopt(t) {
				c.expect(t)
				c.queue.push(t)
			}
			c.offerWork()
			c.exit()
			return nil
		}
	}
	p.post(t)
	return nil
}

func (p *Pool) post(t *thread.Thread) {
	p.inboxMu.Lock()
	p.inbox.push(t)
	p.inboxMu.Unlock()
	if p.wanted.Load() {
		p.wake()
	}
}

// wake sets one more lane searching for work, if one is wanted.
func (p *Pool) wake() { goruntime.Unattached(p.wakeUnattached) }

func (p *Pool) wakeUnattached() {
	p.mu.Lock()
	if !p.wanted.Load() {
		p.mu.Unlock()
		return
	}
	l, fresh := p.takeIdle()
	p.searching++
	p.activateAndUnlock()
	if fresh {
		l.start()
	} else {
		l.rouse(true)
	}
}

// activateAndUnlock counts one more lane as active, and has the monitor watch it.
func (p *Pool) activateAndUnlock() {
	p.active.Add(1)
	busyLanes.Add(1)
	dormant := p.monitor.dormant
	p.monitor.dormant, p.monitor.woken = false, true
	p.unlock()
	if dormant {
		p.monitor.timer.Reset(monitorPeriod)
	}
}

// takeIdle returns the lane that was last active, or a new one.
func (p *Pool) takeIdle() (l *lane, fresh bool) {
	if last := len(p.idle) - 1; last >= 0 {
		l, p.idle = p.idle[last], p.idle[:last]
		l.idleSince.Store(0)
		return l, false
	}
	lanes := *p.lanes.Load()
	number := 0 // lanes are in order of number; take the first gap
	for number < len(lanes) && lanes[number].number == number {
		number++
	}
	l = newLane(p, number, p.name+"-"+strconv.Itoa(number+1))
	lanes = slices.Insert(slices.Clone(lanes), number, l)
	p.lanes.Store(&lanes)
	return l, true
}

// Carrier implements thread.Driver.
func (p *Pool) Carrier(t *thread.Thread) string {
	for _, l := range *p.lanes.Load() {
		if c := l.carrier.Load(); c.current.Load() == t && !c.lost() {
			return l.name
		}
	}
	return "goroutine"
}

// Stats are a pool's gauges and counters.
type Stats struct {
	Parallelism int   // how many threads may be mounted at once
	Carriers    int   // started and not retired, busy or idle
	Mounted     int   // threads that are on a carrier
	Queued      int   // threads that are ready, and waiting for one
	Steals      int64 // threads that one carrier has taken from another
	HandOvers   int64 // times that a queue has moved to a new carrier
}

// Stats samples p.
func (p *Pool) Stats() Stats {
	lanes := *p.lanes.Load()
	s := Stats{
		Parallelism: int(p.parallelism.Load()), Carriers: len(lanes), Queued: int(p.inbox.size()),
		Steals: p.counts.steals.Load(), HandOvers: p.counts.handOvers.Load(),
	}
	for _, l := range lanes {
		s.Queued += l.waiting()
		if l.carrier.Load().current.Load() != nil {
			s.Mounted++
		}
	}
	return s
}
