package park

import (
	"math"
	"time"
	"unsafe"

	"github.com/weft/weft/internal/goruntime"
	"github.com/weft/weft/internal/shard"
	"github.com/weft/weft/internal/thread"
)

// WheelClock is real time, with a timing wheel for each processor. One runtime
// timer drives each wheel, so timers need nothing of a carrier that may be stuck.
type WheelClock struct{ thread.GoClock }

type drivenWheel struct {
	wheel
	guard  *shard.Mutex
	motor  *time.Timer
	turnAt uint64 // the tick that motor is set for; 0 while the wheel turns
}

var wheels shard.Set[*drivenWheel]

// Start implements thread.Clock.
func (WheelClock) Start(timer *thread.Timer) {
	s := wheels.Lock()
	w := s.Value
	if w == nil {
		w = &drivenWheel{guard: &s.Mutex, turnAt: never}
		s.Value = w
	}
	timer.Owner = unsafe.Pointer(w)
	if tick := w.add(timer); tick < w.turnAt {
		w.setMotor(tick)
	}
	s.Unlock()
}

// Stop implements thread.Clock.
func (WheelClock) Stop(timer *thread.Timer) bool {
	w := (*drivenWheel)(timer.Owner)
	w.guard.Lock()
	pending := timer.Link != nil
	if pending {
		w.remove(timer)
	}
	w.guard.Unlock()
	return pending
}

func (w *drivenWheel) setMotor(tick uint64) {
	if w.turnAt = tick; tick == never {
		return
	}
	wait := time.Duration(min(tick, math.MaxInt64>>tickShift)<<tickShift) - time.Duration(WheelClock{}.Nanotime())
	if w.motor != nil {
		w.motor.Reset(wait)
		return
	}
	goruntime.Unattached(func() { w.motor = time.AfterFunc(wait, w.ring) })
}

// ring sounds the alarms that are due, a batch at a time so as not to hog the lock.
func (w *drivenWheel) ring() {
	var batch [64]thread.Alarm
	for again := true; again; {
		now := uint64(WheelClock{}.Nanotime()) >> tickShift
		w.guard.Lock()
		due, next := w.turn(now, batch[:0])
		if again = next <= now; again {
			w.turnAt = 0
		} else {
			w.setMotor(next)
		}
		w.guard.Unlock()
		for _, alarm := range due {
			if alarm.Func != nil {
				alarm.Func()
			} else {
				Signaller{}.Wake(alarm.Thread)
			}
		}
	}
}

// PendingTimers returns how many timers are set on WheelClock.
func PendingTimers() (n int) {
	for s := range wheels.All() {
		s.Lock()
		if s.Value != nil {
			n += s.Value.count
		}
		s.Unlock()
	}
	return n
}
