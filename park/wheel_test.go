package park

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/weft/weft/internal/thread"
)

// Against a plain set: each timer rings once, in the first turn that is not early.
func TestWheelRingsEachTimerOnTime(t *testing.T) {
	for seed := range uint64(50) {
		r := rand.New(rand.NewPCG(seed, 0))
		span := func() int64 { return r.Int64N(1 << r.IntN(52)) }
		var w wheel
		var now int64
		var all []*thread.Timer
		pending := map[*thread.Timer]bool{}
		for range 400 {
			switch r.IntN(5) {
			case 0, 1, 2:
				timer := &thread.Timer{When: []int64{now + span(), now + span(), now - span(), math.MaxInt64}[r.IntN(4)]}
				timer.Alarm.Func = func() {
					if !pending[timer] || timer.When > now {
						t.Fatalf("seed %d: a timer for %d rang at %d; pending: %v", seed, timer.When, now, pending[timer])
					}
					delete(pending, timer)
				}
				w.add(timer)
				all, pending[timer] = append(all, timer), true
			case 3:
				if len(all) > 0 {
					if timer := all[r.IntN(len(all))]; pending[timer] {
						w.remove(timer)
						delete(pending, timer)
					}
				}
			case 4:
				now += span()
				tick := uint64(now) >> tickShift
				due, next := w.turn(tick, make([]thread.Alarm, 0, 1+r.IntN(40)))
				for _, alarm := range due {
					alarm.Ring()
				}
				for timer := range pending { // a turn that ran out of room asks for another at once
					if at := tickOf(timer.When); next > max(at, tick) {
						t.Fatalf("seed %d: at %d, a timer for %d waits until %d", seed, tick, at, next)
					}
				}
			}
			if w.count != len(pending) {
				t.Fatalf("seed %d: counts %d of %d", seed, w.count, len(pending))
			}
		}
	}
}
