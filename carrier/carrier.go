package carrier

import (
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/weft/weft/arch"
	"github.com/weft/weft/internal/goruntime"
	"github.com/weft/weft/internal/shard"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/stack"
)

const (
	// A carrier reads the clock once in a batch of dispatches, sized to last about this long.
	batchTime    = int64(25 * time.Microsecond)
	largestBatch = 64

	// How long a carrier runs before it gives way to Go's scheduler. Timers and
	// goroutines wait for that only if there is no other processor for them.
	crowdedTurn = int64(200 * time.Microsecond)
	roomyTurn   = int64(2 * time.Millisecond)
	longestTurn = int64(5 * time.Millisecond)

	publicPeriod = int64(50 * time.Millisecond) // after a raid, the queue is not private

	alertPeriod    = int64(5 * time.Millisecond)   // after a hand-over, the sentinel is always armed
	unlockedPeriod = int64(100 * time.Millisecond) // and carriers take no lock, which makes one costly
)

func nanotime() int64 { return thread.GoClock{}.Nanotime() }

// A carrier is one goroutine's tenure of a lane. Its code runs on that goroutine,
// its home, and on the hosts of the threads that it carries. Unless noted, a field
// is for whichever of those has entered it.
type carrier struct {
	*lane
	home *stack.Host

	busy       uint32        // the depth of enter; read by the sentinel
	verdict    atomic.Uint32 // see exclude.go
	contestant shard.Mutex   // held by the one outsider who may change verdict

	current atomic.Pointer[thread.Thread] // read by anyone
	running uintptr                       // current's g; read by the sentinel

	// The side that a switch resumes finishes the other's departure.
	left       *stack.Host
	leftThread *thread.Thread // nil if it ended

	credit    int32 // dispatches until checkIn; the monitor may zero it
	batch     int32
	checkedIn atomic.Int64 // read by the sentinel and the monitor
	turnEnds  int64
	turnOver  bool
	alert     bool

	locked   atomic.Bool // whoever clears it undoes the lock
	osThread goruntime.LockedThread
}

func carrierOf(h *stack.Host) *carrier { return (*carrier)(h.Carrier) }

// carry runs threads. It reports true if it has lost the lane, and is now being run
// as its sentinel, and false if the lane is retired.
func (c *carrier) carry() bool {
	c.beginTurn(0)
	for {
		t := c.find()
		if t == nil {
			return false
		}
		c.lock()
		c.armSentinel()
		arch.Switch(c.mount(t))
		if c.lost() {
			return true
		}
		c.settle()
	}
}

// find waits for a thread to run. It returns nil if the lane is retired.
func (c *carrier) find() *thread.Thread {
	for {
		surplus := false
		if c.turnOver {
			c.giveWay()
			surplus = c.pool.active.Load() > c.pool.parallelism.Load()
		}
		if !surplus {
			if t := c.next(); t != nil {
				c.stopSearching()
				return t
			}
			if c.turnOver {
				continue
			}
		}
		if c.poll(true); !surplus && c.queue.size() > 0 {
			continue
		}
		c.unlock()
		if surplus || !c.search() {
			if !c.sleep() {
				return nil
			}
			c.beginTurn(0)
		}
	}
}

// next returns the next thread to mount. It returns nil if there is none at hand,
// or the carrier's turn is over.
func (c *carrier) next() *thread.Thread {
	for {
		if c.credit--; c.credit < 0 && !c.checkIn() {
			return nil
		}
		var t *thread.Thread
		if c.pacer.thread != nil || len(c.brood.threads) > 0 {
			t = c.popAside()
		}
		if t == nil {
			t = c.queue.pop()
			c.brood.open = c.queue.tail-c.queue.cleared > crowdedQueue
		}
		if t == nil {
			if c.pacer.thread != nil {
				c.pacer.patience = 0
			} else if !c.fetch() {
				return nil
			}
			continue
		}
		if t.Stack().Started() || !habitOf(t).blocks() {
			c.dispatches++
			if c.alert {
				c.armSentinel()
			}
			return t
		}
		runAloof(t)
	}
}

// fetch moves threads from the pool's inbox to the back of the queue.
func (c *carrier) fetch() bool {
	return c.pool.inbox.size() != 0 && c.queue.steal(&c.pool.inbox, 1) != 0
}

// checkIn reads the clock, and reports whether the carrier's turn goes on.
func (c *carrier) checkIn() bool {
	now := nanotime()
	if took := now - c.checkedIn.Load(); took < batchTime/2 {
		c.batch = min(2*c.batch+1, largestBatch)
	} else if took > 2*batchTime {
		c.batch /= 4
		c.hushed = false
	}
	c.credit = c.batch
	c.checkedIn.Store(now)
	c.poll(false)
	// Not into a long queue: threads left in the inbox are anyone's to take.
	if c.queue.size() < stealBatch && c.fetch() {
		c.offerWork()
	}
	if c.turnOver = now >= c.turnEnds; c.turnOver {
		c.disperseBrood()
		c.pacer.patience = 0
	}
	return !c.turnOver
}

// giveWay lets Go's scheduler have the processor.
func (c *carrier) giveWay() {
	c.unlock() // a locked goroutine pays tens of microseconds for this
	before := nanotime()
	runtime.Gosched()
	c.beginTurn(before)
	c.fetch()
	c.queue.tidy()
	c.offerWork()
}

// beginTurn starts the clock. A carrier that gave way at the time since gets as long
// as it was kept waiting, so that it is not starved by goroutines that never give way.
func (c *carrier) beginTurn(since int64) {
	now := nanotime()
	turn := roomyTurn
	if busyLanes.Load() >= processors.Load() {
		turn = crowdedTurn
	}
	if since != 0 {
		turn = max(turn, min(now-since, longestTurn))
	}
	c.checkedIn.Store(now)
	c.turnEnds, c.turnOver, c.credit = now+turn, false, c.batch+1
	c.alert = c.handedOverWithin(alertPeriod)
	c.hushed, c.queue.private = false, c.raidedAt == 0 || now-c.raidedAt > publicPeriod
}

func (c *carrier) handedOverWithin(period int64) bool {
	at := c.pool.handedOver.Load()
	return at != 0 && c.checkedIn.Load()-at < period
}

func (c *carrier) lock() {
	if !c.locked.Load() && Locks() && !c.handedOverWithin(unlockedPeriod) && stranded.Load() < mostStranded {
		goruntime.LockThread()
		c.osThread = goruntime.CurrentThread()
		c.locked.Store(true)
	}
}

// unlock is for whichever goroutine has been handed the lock.
func (c *carrier) unlock() {
	if c.locked.Load() && c.locked.CompareAndSwap(true, false) {
		goruntime.UnlockThread()
	}
}

// mount returns the goroutine to switch to in order to run t, or if t is nil to go home.
func (c *carrier) mount(t *thread.Thread) goruntime.G {
	if t == nil {
		arch.StoreReleasePointer(&c.current, nil)
		return c.home.G()
	}
	h := t.Stack().Mount(c.home)
	c.seat(t, h)
	return h.G()
}

func (c *carrier) seat(t *thread.Thread, h *stack.Host) {
	h.Carrier = unsafe.Pointer(c)
	arch.StoreReleasePointer(&c.current, t)
	c.running = uintptr(h.G())
}

// settle publishes that the thread that switched here is off its stack, and then
// that it is parked or ready.
func (c *carrier) settle() {
	h, t := c.left, c.leftThread
	if h == nil {
		return
	}
	c.left, c.leftThread = nil, nil
	h.Unmount()
	if t == nil {
		return
	}
	if w := t.Notes().Leaving; w == 0 {
		// A yield goes behind what was submitted from outside, too.
		for posted := int(c.pool.inbox.size()); posted > 0 && c.fetch(); {
			posted -= stealBatch
		}
	} else if t.Parked(w) {
		return
	}
	c.expect(t)
	c.queue.push(t)
	c.offerWork()
}
