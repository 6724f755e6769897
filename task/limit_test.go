package task_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/sim"
	"github.com/weft/weft/task"
	"github.com/weft/weft/wsync"
)

func TestLimit(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		s := task.Open(background, task.Limit(3))
		defer s.Close()
		var now, most, finished atomic.Int32
		for i := range int32(20) {
			s.Go(func(context.Context) error {
				if n := now.Add(1); n > most.Load() {
					most.Store(n)
				}
				weft.Sleep(100 * time.Microsecond)
				now.Add(-1)
				finished.Add(1)
				return nil
			})
			if ahead := i + 1 - finished.Load(); ahead > 3 {
				t.Errorf("the owner is %d forks ahead", ahead)
			}
		}
		is(t, s.Join(), nil)
		equal(t, finished.Load(), 20)
		if most.Load() > 3 || sim.Active() && most.Load() != 3 {
			t.Errorf("%d ran at once", most.Load())
		}
	})
}

func TestLimitedForkGivesUp(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		s, gate, owner := task.Open(background, task.Limit(1)), wsync.NewLatch(1), weft.Current()
		defer s.Close()
		task.Fork(s, after(gate, returns(1)))
		canceller := weft.Go(func() { until(waiting(owner)); s.Cancel() })
		queued := task.Fork(s, explode)
		gate.CountDown()
		is(t, s.Join(), task.ErrCanceled)
		equal(t, queued.State(), task.Unavailable)
		canceller.Join()

		s = task.Open(background, task.Limit(1))
		defer s.Close()
		task.Fork(s, sleeps)
		owner.Interrupt()
		task.Fork(s, explode)
		equal(t, s.Join(), weft.ErrInterrupted)
	})
}
