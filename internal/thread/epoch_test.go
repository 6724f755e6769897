package thread

import (
	"math/rand/v2"
	"testing"
	"time"
)

// Over some years of ticks, which use each number many times, the length of a wait is
// never overstated, nor understated by much.
func TestWaitsStayDated(t *testing.T) {
	type waiter struct {
		*Thread
		parkedAt, nextTick int64
	}
	var waiters []waiter
	defer func() {
		for _, w := range waiters {
			w.cell.Vacate()
		}
		for i := range epochs.ended {
			epochs.ended[i].Store(0)
		}
		epochs.past, epochs.unused = nil, nil
		epoch.Store(0)
	}()
	random, now := rand.New(rand.NewPCG(1, 2)), GoClock{}.Nanotime()+int64(time.Hour)
	tick(now)
	for i := range 20 * epochCount {
		step := int64(shortestEpoch) << random.IntN(1+i/epochCount)
		if i%97 == 0 {
			th := &Thread{status: started}
			th.cell, th.id = live.Add(th)
			th.Parked(Wakeup)
			waiters = append(waiters, waiter{th, now, now + step})
		}
		now += step
		tick(now)
	}
	for _, w := range waiters {
		if got, least := int64(w.Glimpse(now).Waited), (now-w.nextTick)/10*8; got > now-w.parkedAt || got < least {
			t.Errorf("a wait of %v is given as %v", time.Duration(now-w.parkedAt), time.Duration(got))
		}
	}
}

func TestStatusBitsDoNotOverlap(t *testing.T) {
	var used uint32
	for _, bits := range []uint32{uint32(signals), waitBits, epochBits, parked, inPlace, started, ended, submitted, limited, pinned, watched, canceled, inTask} {
		if used&bits != 0 {
			t.Errorf("%#x is used twice", used&bits)
		}
		used |= bits
	}
}
