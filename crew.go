package weft

import (
	"math/bits"
	"runtime"
	"slices"
	"time"

	"github.com/weft/weft/internal/affinity"
	"github.com/weft/weft/internal/goruntime"
	"github.com/weft/weft/internal/shard"
	"github.com/weft/weft/stack"
)

// A fifo is a queue of Runnables that stops allocating once it is large enough.
type fifo struct {
	ring        []Runnable // its length is 0 or a power of 2
	head, count int
}

func (q *fifo) push(r Runnable) {
	if q.count == len(q.ring) {
		grown := make([]Runnable, max(2*q.count, 16))
		copy(grown[copy(grown, q.ring[q.head:]):], q.ring[:q.head])
		q.ring, q.head = grown, 0
	}
	q.ring[(q.head+q.count)&(len(q.ring)-1)] = r
	q.count++
}

// pop returns nil if q is empty.
func (q *fifo) pop() (r Runnable) {
	if q.count > 0 {
		r, q.ring[q.head] = q.ring[q.head], nil
		q.head, q.count = (q.head+1)&(len(q.ring)-1), q.count-1
	}
	return r
}

const crewRetiresAfter = time.Second

// A crew is some goroutines that run Runnables from one set of queues, the highest
// level first. One lock for them all is what makes that order strict.
type crew struct {
	name string
	cpus []int // of each seat, if they are bound

	mu       shard.Mutex
	levels   [MaxPriority + 1]fifo
	occupied uint            // a bit for each level that has any
	idle     []chan struct{} // of the workers that sleep, the longest asleep first
	vacant   []int           // seats that have no worker
}

func (c *crew) init(name string, size int) {
	c.name = name
	for seat := range size {
		c.vacant = append(c.vacant, size-1-seat)
	}
}

func (c *crew) execute(r Runnable, level int) error {
	c.mu.Lock()
	c.levels[level].push(r)
	c.occupied |= 1 << level
	if last := len(c.idle) - 1; last >= 0 {
		wake := c.idle[last]
		c.idle = c.idle[:last]
		c.mu.Unlock()
		wake <- struct{}{}
	} else if last := len(c.vacant) - 1; last >= 0 {
		seat := c.vacant[last]
		c.vacant = c.vacant[:last]
		c.mu.Unlock()
		goruntime.Unattached(func() { go c.work(seat) })
	} else {
		c.mu.Unlock()
	}
	return nil
}

func (c *crew) work(seat int) {
	if c.cpus != nil && !c.bind(seat) {
		return
	}
	wake, patience := make(chan struct{}, 1), time.NewTimer(crewRetiresAfter)
	ties := threadTies()
	for {
		if r := c.takeOrIdle(wake); r != nil {
			if r.Run(); threadTies() > ties { // a thread ended locked, so this OS thread must end
				goruntime.Unattached(func() { go c.work(seat) })
				return
			}
			continue
		}
		patience.Reset(crewRetiresAfter)
		select {
		case <-wake:
		case <-patience.C:
			if c.retire(seat, wake) {
				return
			}
			<-wake
		}
	}
}

// threadTies is 0 on the portable engine, where no thread hands its lock on.
func threadTies() goruntime.Ties {
	if h := stack.Here(); h.CanHost() {
		return h.G().Ties()
	}
	return 0
}

// bind gives the worker an OS thread for life: it ends with the worker, so that no
// other goroutine inherits its affinity. The main thread cannot end, so a worker that
// finds itself there passes the seat on, and reports false.
func (c *crew) bind(seat int) bool {
	runtime.LockOSThread()
	if !affinity.OnMainThread() {
		affinity.Bind(c.cpus[seat])
		return true
	}
	elsewhere := make(chan struct{})
	go func() {
		runtime.LockOSThread()
		close(elsewhere)
		c.work(seat)
	}()
	<-elsewhere
	runtime.UnlockOSThread()
	return false
}

func (c *crew) takeOrIdle(wake chan struct{}) Runnable {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.occupied == 0 {
		c.idle = append(c.idle, wake)
		return nil
	}
	level := bits.Len(c.occupied) - 1
	if c.levels[level].count == 1 {
		c.occupied &^= 1 << level
	}
	return c.levels[level].pop()
}

// retire reports false if the worker is being woken.
func (c *crew) retire(seat int, wake chan struct{}) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.Index(c.idle, wake)
	if i >= 0 {
		c.idle, c.vacant = slices.Delete(c.idle, i, i+1), append(c.vacant, seat)
	}
	return i >= 0
}
