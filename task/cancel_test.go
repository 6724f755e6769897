package task_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/sim"
	"github.com/weft/weft/task"
	"github.com/weft/weft/wsync"
)

func TestFirstFailureCancels(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		s := task.Open(background)
		defer s.Close()
		var cause error
		sleeper, watcher := task.Fork(s, sleeps), task.Fork(s, watches)
		late := task.Fork(s, func(ctx context.Context) (int, error) {
			watches(ctx)
			cause = context.Cause(ctx)
			return 9, nil
		})
		failed := task.Fork(s, fails(errBoom))
		until(s.Canceled)
		never := task.Fork(s, func(context.Context) (int, error) { panic("started after the cancel") })
		is(t, s.Join(), errBoom)
		is(t, cause, errBoom)
		is(t, failed.Err(), errBoom)
		equal(t, failed.State(), task.Failed)
		for _, sub := range []*task.Subtask[int]{sleeper, watcher, late, never} {
			v, err := sub.Result()
			is(t, err, task.ErrUnavailable)
			equal(t, v, 0)
			equal(t, sub.State(), task.Unavailable)
		}
	})
}

func TestCancellationIsSticky(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		s := task.Open(background)
		defer s.Close()
		s.Go(func(context.Context) error {
			for range 3 {
				is(t, weft.Sleep(time.Hour), weft.ErrInterrupted)
				equal(t, weft.Interrupted(), true)
			}
			_, err := wsync.NewChan[int](0).Recv()
			is(t, err, weft.ErrInterrupted)
			is(t, weft.SleepContext(background, time.Microsecond), nil) // how a clean-up waits
			return nil
		})
		s.Cancel()
		is(t, s.Join(), task.ErrCanceled)
	})
}

func TestCloseWaitsThroughInterrupt(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		s, gate, owner, done := task.Open(background), wsync.NewLatch(1), weft.Current(), false
		task.Fork(s, after(gate, func(context.Context) (int, error) { done = true; return 0, nil }))
		helper := weft.Go(func() {
			until(waiting(owner))
			owner.Interrupt()
			weft.Sleep(time.Millisecond)
			gate.CountDown()
		})
		s.Close()
		equal(t, done, true)
		equal(t, weft.Interrupted(), true)
		helper.Join()
	})
}

func TestInterruptedJoin(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		s, owner, ended := task.Open(background), weft.Current(), false
		defer s.Close()
		s.Go(func(context.Context) error {
			defer func() { weft.Yield(); ended = true }()
			owner.Interrupt()
			return weft.Sleep(time.Hour)
		})
		equal(t, s.Join(), weft.ErrInterrupted)
		equal(t, ended, true)
		equal(t, weft.Interrupted(), false)
	})
}

func TestJoinContext(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		ctx, cancel := weft.WithTimeout(background, time.Millisecond)
		defer cancel()
		s := task.Open(background)
		defer s.Close()
		task.Fork(s, sleeps)
		weft.Current().Interrupt()
		is(t, s.JoinContext(ctx), context.DeadlineExceeded)
		equal(t, weft.Interrupted(), true)
	})
}

func TestTimeoutWhileOwnerIsBusy(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		s := task.Open(background, task.Timeout(2*time.Millisecond))
		defer s.Close()
		var ended atomic.Bool
		s.Go(func(ctx context.Context) error {
			defer ended.Store(true)
			weft.Sleep(time.Hour)
			is(t, ctx.Err(), context.DeadlineExceeded)
			equal(t, context.Cause(ctx), weft.ErrTimeout)
			return nil
		})
		until(func() bool { return ended.Load() || !sim.Active() && s.Canceled() })
		equal(t, s.Join(), weft.ErrTimeout)
	})
}

func TestTimeoutCountsFromOpen(t *testing.T) {
	test := func(t *testing.T) {
		began := weft.Now()
		s := task.Open(background, task.Timeout(time.Minute))
		defer s.Close()
		deadline, _ := s.Context().Deadline()
		equal(t, deadline.Sub(began), time.Minute)
		sub := task.Fork(s, returns(1))
		weft.Sleep(2 * time.Minute)
		equal(t, s.Join(), weft.ErrTimeout)
		equal(t, sub.State(), task.Succeeded)

		s = task.Open(background, task.Timeout(time.Minute))
		defer s.Close()
		task.Fork(s, fails(errBoom))
		weft.Sleep(2 * time.Minute)
		equal(t, s.Join(), errBoom)
	}
	simulated(t, test)
	synctest.Test(t, test)
}

func TestContextCancelsScope(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		ctx, cancel := context.WithCancelCause(context.WithValue(background, errBoom, 5))
		s := task.Open(ctx)
		defer s.Close()
		s.Go(func(ctx context.Context) error {
			derived, stop := context.WithCancel(ctx)
			defer stop()
			equal(t, ctx.Value(errBoom), 5)
			weft.Sleep(time.Hour)
			weft.SleepContext(derived, time.Hour)
			equal(t, context.Cause(derived), errBoom)
			return nil
		})
		cancel(errBoom)
		err := s.Join()
		is(t, err, errBoom)
		is(t, err, context.Canceled)

		s = task.Open(ctx)
		defer s.Close()
		s.Go(func(context.Context) error { t.Error("started in a context that had ended"); return nil })
		is(t, s.Join(), errBoom)
	})
}

func TestCancelReachesBusyOwnersScope(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		outer := task.Open(background)
		defer outer.Close()
		outer.Go(func(ctx context.Context) error {
			inner, ended := task.Open(ctx), wsync.NewLatch(1)
			defer inner.Close()
			inner.Go(func(context.Context) error {
				defer ended.CountDown()
				outer.Go(func(context.Context) error { return errBoom })
				return weft.Sleep(time.Hour)
			})
			ended.WaitContext(background)
			is(t, inner.Join(), errBoom)
			late := task.Open(ctx)
			defer late.Close()
			is(t, late.Join(), errBoom)
			return nil
		})
		is(t, outer.Join(), errBoom)
	})
}
