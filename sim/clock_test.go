package sim_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/sim"
)

func TestTimeMovesOnlyWhenAllWait(t *testing.T) {
	check(t, func() {
		began, woke := weft.Now(), false
		equal(began, time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC))
		sleeper := weft.Go(func() { weft.Sleep(24 * time.Hour); woke = true })
		for range 100 {
			weft.Yield()
		}
		equal(since(began), 0)
		equal(woke, false)
		sleeper.Join()
		equal(since(began), 24*time.Hour)
	})
}

func TestManyTimers(t *testing.T) {
	check(t, func() {
		began := weft.Now()
		var timers []*weft.Timer
		rang := 0
		for i := range 200 {
			d := time.Duration(1 + sim.Rand().IntN(50))
			timers = append(timers, weft.AfterFunc(d, func() {
				equal(i%4, 0)
				equal(since(began), d)
				rang++
			}))
		}
		for i, timer := range timers {
			if i%4 != 0 {
				equal(timer.Stop(), true)
				equal(timer.Stop(), false)
			}
		}
		weft.Sleep(time.Second)
		equal(rang, 50)
		equal(timers[0].Stop(), false)
	})
}

func TestWithTimeout(t *testing.T) {
	type key struct{}
	errLate := errors.New("late")
	check(t, func() {
		began := weft.Now()
		ctx, cancel := weft.WithTimeoutCause(context.WithValue(background, key{}, 1), time.Hour, errLate)
		defer cancel()
		child, stop := context.WithCancel(context.WithValue(ctx, key{}, 1))
		defer stop()
		longer, stop := weft.WithTimeout(child, 2*time.Hour)
		defer stop()
		deadline, _ := longer.Deadline()
		equal(deadline.Sub(began), time.Hour)
		equal(longer.Value(key{}), 1)
		equal(weft.SleepContext(longer, 3*time.Hour), context.DeadlineExceeded)
		equal(since(began), time.Hour)
		equal(child.Err(), context.DeadlineExceeded)
		equal(context.Cause(longer), errLate)

		parent, end := context.WithCancelCause(background)
		ctx, cancel = weft.WithTimeout(parent, time.Hour)
		defer cancel()
		end(errLate)
		equal(ctx.Err(), context.Canceled)
		equal(context.Cause(ctx), errLate)

		ctx, cancel = weft.WithTimeout(background, 0)
		defer cancel()
		equal(ctx.Err(), context.DeadlineExceeded)
		ctx, cancel = weft.WithTimeout(background, time.Hour)
		cancel()
		weft.Sleep(2 * time.Hour)
		equal(ctx.Err(), context.Canceled)
	})
}
