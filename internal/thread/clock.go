package thread

import (
	"math"
	"time"
	"unsafe"
)

// A Clock tells threads the time and runs their timers.
type Clock interface {
	Now() time.Time
	// Nanotime is monotonic, from an arbitrary origin.
	Nanotime() int64
	// Start arranges for timer.Alarm to ring at timer.When.
	Start(timer *Timer)
	// Stop reports whether it kept the alarm from ringing. Either way the clock
	// does not touch timer again.
	Stop(timer *Timer) bool
}

// An Alarm is what a timer does: it calls Func, which must not block, or else wakes Thread.
type Alarm struct {
	Thread *Thread
	Func   func()
}

// Ring sounds the alarm.
func (a Alarm) Ring() {
	if a.Func != nil {
		a.Func()
	} else {
		a.Thread.Signal(Wakeup)
	}
}

// A Timer is an Alarm and its time. The other fields are the clock's.
type Timer struct {
	When  int64
	Alarm Alarm

	Next  *Timer
	Link  **Timer // what points to it
	Owner unsafe.Pointer
}

// After returns the time on c after d, without overflow. It is never 0, which
// waits take to mean no deadline.
func After(c Clock, d time.Duration) int64 {
	now := c.Nanotime()
	when := now + int64(max(d, 0))
	if when < now {
		return math.MaxInt64
	}
	if when == 0 {
		return 1
	}
	return when
}

// GoClock uses the runtime's timers, and so follows a synctest bubble's time.
type GoClock struct{}

var origin = time.Now()

// Now implements Clock.
func (GoClock) Now() time.Time { return time.Now() }

// Nanotime implements Clock.
func (GoClock) Nanotime() int64 { return int64(time.Since(origin)) }

// Start implements Clock.
func (GoClock) Start(timer *Timer) {
	timer.Owner = unsafe.Pointer(time.AfterFunc(time.Until(origin.Add(time.Duration(timer.When))), timer.Alarm.Ring))
}

// Stop implements Clock.
func (GoClock) Stop(timer *Timer) bool { return (*time.Timer)(timer.Owner).Stop() }
