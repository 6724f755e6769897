package task_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/sim"
	"github.com/weft/weft/wsync"
)

var (
	background = context.Background()
	errBoom    = errors.New("boom")
)

// everywhere runs test on a plain goroutine, on a virtual thread, and under many
// simulated schedules.
func everywhere(t *testing.T, test func(t *testing.T)) {
	t.Run("goroutine", test)
	t.Run("thread", func(t *testing.T) { weft.Go(func() { test(t) }).Join() })
	t.Run("sim", func(t *testing.T) { simulated(t, test) })
}

func simulated(t *testing.T, test func(t *testing.T)) {
	sim.Config{Seeds: testkit.Scale(60, 6), Parallel: 1}.Test(t, func() { test(t) })
}

func is(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got error %v, want %v", got, want)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

type job = func(context.Context) (int, error)

func returns(v int) job   { return func(context.Context) (int, error) { return v, nil } }
func fails(err error) job { return func(context.Context) (int, error) { return 0, err } }

func sleeps(context.Context) (int, error) { return 0, weft.Sleep(time.Hour) }

func watches(ctx context.Context) (int, error) { return 0, weft.SleepContext(ctx, time.Hour) }

// after is then, once gate has opened. It ignores cancellation.
func after(gate *wsync.Latch, then job) job {
	return func(ctx context.Context) (int, error) {
		gate.WaitContext(background)
		return then(ctx)
	}
}

// until waits in a way that also works in a simulation.
func until(cond func() bool) {
	for !cond() {
		weft.SleepContext(background, 50*time.Microsecond)
	}
}

func waiting(th *weft.Thread) func() bool {
	return func() bool { return th.State() == weft.StateWaiting }
}
