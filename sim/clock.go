package sim

import (
	"math"
	"time"
	"unsafe"

	"github.com/weft/weft/internal/thread"
)

// Every run begins at epoch, which on the clock is origin: a wait takes 0 for no deadline.
var epoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

const origin = 1

// A clock is virtual time. In that, many timers fall on the same instant, so those share
// a place in the heap. An instant whose timers have all been stopped stays there until
// it comes up, or most are like it.
type clock struct {
	sim      *simulation
	now      int64
	timers   int
	instants heap[*instant]
	recent   [64]*instant // by a hash of their time; one that is pushed out gets no more timers
	spare    []*instant
}

// An instant is a list of timers, in the order in which they were set. The Link of
// the first points to first.
type instant struct {
	when  int64
	first *thread.Timer
	end   **thread.Timer
}

func (s *simulation) elapsed() time.Duration { return time.Duration(s.clock.now - origin) }

func (c *clock) Now() time.Time  { return epoch.Add(time.Duration(c.now - origin)) }
func (c *clock) Nanotime() int64 { return c.now }

// at returns t on the clock.
func (c *clock) at(t time.Time) int64 { return thread.After(c, t.Sub(c.Now())) }

func (c *clock) Start(timer *thread.Timer) {
	if !c.sim.inside("set a simulated timer") {
		return
	}
	recent := c.recentAt(timer.When)
	if *recent == nil || (*recent).when != timer.When {
		*recent = c.newInstant(timer.When)
	}
	in := *recent
	timer.Owner, timer.Next, timer.Link = unsafe.Pointer(in), nil, in.end
	*in.end, in.end = timer, &timer.Next
	c.timers++
}

func (c *clock) recentAt(when int64) **instant { return &c.recent[uint64(when)*0x9e3779b97f4a7c15>>58] }

func (c *clock) newInstant(when int64) (in *instant) {
	if len(c.instants.items) > 2*c.timers+16 {
		c.instants.filter(func(in *instant) bool {
			if in.first == nil {
				c.recycle(in)
			}
			return in.first != nil
		})
	}
	if last := len(c.spare) - 1; last >= 0 {
		in, c.spare = c.spare[last], c.spare[:last]
	} else {
		in = new(instant)
	}
	in.when, in.end = when, &in.first
	c.instants.push(when, in)
	return in
}

func (c *clock) recycle(in *instant) {
	if recent := c.recentAt(in.when); *recent == in {
		*recent = nil
	}
	c.spare = append(c.spare, in)
}

func (c *clock) Stop(timer *thread.Timer) bool {
	if timer.Link == nil || !c.sim.inside("stopped a simulated timer") {
		return false
	}
	c.remove(timer)
	return true
}

func (c *clock) remove(timer *thread.Timer) {
	if *timer.Link = timer.Next; timer.Next != nil {
		timer.Next.Link = timer.Link
	} else {
		(*instant)(timer.Owner).end = timer.Link
	}
	timer.Next, timer.Link = nil, nil
	c.timers--
}

// after calls fn, which must not wait, once d has passed.
func (c *clock) after(d time.Duration, fn func()) *thread.Timer {
	timer := &thread.Timer{When: thread.After(c, d), Alarm: thread.Alarm{Func: fn}}
	c.Start(timer)
	return timer
}

func (c *clock) due() bool { return len(c.instants.items) > 0 && c.instants.items[0].key <= c.now }

// ring sounds the alarms that are due.
func (c *clock) ring() {
	for c.due() {
		if timer := c.instants.items[0].value.first; timer != nil {
			c.remove(timer)
			timer.Alarm.Ring()
		} else {
			c.recycle(c.instants.pop())
		}
	}
}

// advance jumps to the next timer, and reports false if none will ever ring.
func (c *clock) advance() bool {
	for len(c.instants.items) > 0 {
		if in := c.instants.items[0].value; in.first == nil {
			c.recycle(c.instants.pop())
		} else if in.when == math.MaxInt64 {
			break
		} else {
			c.now = max(c.now, in.when)
			return true
		}
	}
	return false
}
