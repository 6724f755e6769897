package carrier

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/park"
	"github.com/weft/weft/stack"
)

// A lane takes a poller when one of its threads first waits for I/O, and leaves it
// to a caretaker when it retires. While it is busy it polls between threads. While
// it is idle it waits in the poller, in one of two ways. It lingers in the kernel,
// which is cheap but keeps the processor, so that is for at most one turn, and only
// while it pays. Then it sleeps in Go's poller, as a goroutine would.

const (
	pollInterval = int64(50 * time.Microsecond) // while the queue is not empty
	longestLull  = crowdedTurn                  // that a lane lingers through
	mostMisses   = 8                            // a lane tries lingering once in 2^misses sleeps
)

// idleState is how a lane sleeps, and what it polls.
type idleState struct {
	wake   chan bool // ends the lane's sleep; false retires it
	poller atomic.Pointer[park.Poller]

	polledAt    int64
	lingerUntil int64 // then it owes Go's scheduler a sleep
	misses      uint8 // lingers in a row that came to nothing
	abstain     uint16
}

func (l *lane) initIdle() { l.wake = make(chan bool, 1) }

// rouse ends the sleep of a lane that the caller has taken off the idle list. It
// must not block.
func (l *lane) rouse(carryOn bool) {
	poller := l.poller.Load()
	l.wake <- carryOn
	if poller != nil {
		poller.Rouse()
	}
}

// Poller implements park.PollingDriver.
func (p *Pool) Poller() *park.Poller {
	h := stack.Pooled()
	if h == nil {
		return nil
	}
	c := carrierOf(h)
	if c == nil || !c.enter() {
		return nil
	}
	poller := c.poller.Load()
	if poller == nil {
		poller = park.AcquirePoller()
		c.poller.Store(poller)
	}
	c.exit()
	return poller
}

// Wake implements park.Waker, for carrier code.
func (c *carrier) Wake(t *thread.Thread) {
	switch {
	case t.Home() != &c.pool.home || !t.Claim():
		park.Signaller{}.Wake(t)
		c.lingerUntil = 0 // a goroutine may now be waiting for this processor
	case t.Notes().Aloof > 0:
		c.pool.Ready(t)
		c.lingerUntil = 0
	default:
		c.expect(t)
		c.queue.push(t)
	}
}

// poll readies the threads whose I/O is complete, without blocking. It is called
// from carrier code: at each check-in, with dry false, and whenever the queue has
// run dry.
func (c *carrier) poll(dry bool) {
	poller := c.poller.Load()
	if poller == nil {
		return
	}
	if now := c.checkedIn.Load(); dry || now-c.polledAt >= pollInterval {
		c.polledAt = now
		poller.Poll(c)
		c.shareBacklog()
	}
}

// shareBacklog calls for help if the queue would take longer than help does to come.
func (c *carrier) shareBacklog() {
	if int32(c.queue.size()) > c.batch+1 {
		c.offerWork()
	}
}

// pollStalled is for the monitor, when l's thread has run for a while without a break.
func (l *lane) pollStalled() {
	if poller := l.poller.Load(); poller != nil {
		poller.Poll(park.Signaller{})
	}
}

// sleep makes the lane idle until it is woken, and reports false if it is retired.
func (c *carrier) sleep() bool {
	p := c.pool
	c.shed() // only a surplus lane has any
	c.queue.tidy()
	p.mu.Lock()
	if c.searching {
		p.searching--
	}
	p.active.Add(-1)
	busyLanes.Add(-1)
	c.idleSince.Store(c.checkedIn.Load())
	p.idle = append(p.idle, c.lane)
	p.unlock()
	if p.wanted.Load() && p.hasBacklog() {
		p.wake() // most likely this very lane
	}
	c.searching = true
	poller := c.poller.Load()
	if poller == nil {
		return <-c.wake
	}
	for len(c.wake) == 0 {
		if c.awaitIO(poller); c.queue.size() > 0 && c.resume() {
			return true
		}
		c.shed()
	}
	carryOn := <-c.wake
	if !carryOn {
		c.poller.Store(nil)
		poller.Release()
	}
	return carryOn
}

// shed leaves the queue's threads to other lanes.
func (c *carrier) shed() {
	if t := c.pacer.take(); t != nil {
		c.pool.post(t)
	}
	for t := c.queue.pop(); t != nil; t = c.queue.pop() {
		c.pool.post(t)
	}
}

func (c *carrier) awaitIO(poller *park.Poller) {
	began := nanotime()
	if left := c.lingerUntil - began; left > 0 {
		patient := poller.Linger(time.Duration(min(left, longestLull)), c)
		c.polledAt = nanotime()
		if c.queue.size() > 0 {
			c.misses = 0
		} else if patient && len(c.wake) == 0 {
			c.lingerUntil = 0
			c.misses = min(c.misses+1, mostMisses)
			c.abstain = 1<<c.misses>>1 - 1
		}
		return
	}
	poller.Sleep(c)
	c.polledAt = nanotime()
	if c.abstain > 0 {
		c.abstain--
	} else if c.queue.size() > 0 {
		c.lingerUntil = c.polledAt + crowdedTurn
		if busyLanes.Load()+1 < processors.Load() {
			c.lingerUntil = c.polledAt + roomyTurn
		}
	}
}

// resume takes the lane off the idle list, because I/O has given it threads. It
// fails if somebody else has just done that, or the pool has no room.
func (c *carrier) resume() bool {
	p := c.pool
	p.mu.Lock()
	i := slices.Index(p.idle, c.lane)
	if i < 0 || p.active.Load() >= p.parallelism.Load() {
		p.mu.Unlock()
		return false
	}
	p.idle = slices.Delete(p.idle, i, i+1)
	c.idleSince.Store(0)
	c.checkedIn.Store(c.polledAt)
	p.activateAndUnlock()
	c.searching = false
	c.shareBacklog()
	return true
}
