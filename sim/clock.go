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

// A clock is virtual time. A stopped timer leaves its slot in the heap, empty, until
// that comes up or half the slots are empty.
type clock struct {
	sim     *simulation
	now     int64
	slots   heap[*slot]
	stopped int
	spare   []*slot
}

type slot struct{ timer *thread.Timer }

func (s *simulation) elapsed() time.Duration { return time.Duration(s.clock.now - origin) }

func (c *clock) Now() time.Time  { return epoch.Add(time.Duration(c.now - origin)) }
func (c *clock) Nanotime() int64 { return c.now }

// at returns t on the clock.
func (c *clock) at(t time.Time) int64 { return thread.After(c, t.Sub(c.Now())) }

func (c *clock) Start(timer *thread.Timer) {
	if !c.sim.inside("set a simulated timer") {
		return
	}
	var s *slot
	if last := len(c.spare) - 1; last >= 0 {
		s, c.spare = c.spare[last], c.spare[:last]
	} else {
		s = new(slot)
	}
	s.timer, timer.Owner = timer, unsafe.Pointer(s)
	c.slots.push(timer.When, s)
}

func (c *clock) Stop(timer *thread.Timer) bool {
	if timer.Owner == nil || !c.sim.inside("stopped a simulated timer") {
		return false
	}
	(*slot)(timer.Owner).timer, timer.Owner = nil, nil
	if c.stopped++; c.stopped > 32 && c.stopped > len(c.slots.items)/2 {
		c.slots.filter(func(s *slot) bool {
			if s.timer == nil {
				c.spare = append(c.spare, s)
			}
			return s.timer != nil
		})
		c.stopped = 0
	}
	return true
}

// after calls fn, which must not wait, once d has passed.
func (c *clock) after(d time.Duration, fn func()) *thread.Timer {
	timer := &thread.Timer{When: thread.After(c, d), Alarm: thread.Alarm{Func: fn}}
	c.Start(timer)
	return timer
}

func (c *clock) due() bool { return len(c.slots.items) > 0 && c.slots.items[0].key <= c.now }

// ring sounds the alarms that are due.
func (c *clock) ring() {
	for c.due() {
		if timer := c.take(); timer != nil {
			timer.Alarm.Ring()
		}
	}
}

func (c *clock) take() *thread.Timer {
	s := c.slots.pop()
	c.spare = append(c.spare, s)
	timer := s.timer
	if timer == nil {
		c.stopped--
	} else {
		s.timer, timer.Owner = nil, nil
	}
	return timer
}

// advance jumps to the next timer, and reports false if none will ever ring.
func (c *clock) advance() bool {
	for len(c.slots.items) > 0 && c.slots.items[0].value.timer == nil {
		c.take()
	}
	if len(c.slots.items) == 0 || c.slots.items[0].key == math.MaxInt64 {
		return false
	}
	c.now = max(c.now, c.slots.items[0].key)
	return true
}
