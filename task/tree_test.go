package task_test

import (
	"context"
	"math/rand/v2"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/park"
	"github.com/weft/weft/sim"
	"github.com/weft/weft/task"
)

// A tree is scopes within scopes, whose leaves would sleep for an hour. One kind of
// fault, somewhere, has to bring it all down.
type tree struct {
	fault           int
	cancel          context.CancelFunc
	entered, exited atomic.Int32
}

const (
	failure = iota
	panicking
	exiting
	timeout
	cancellation
	earlyReturn
	faults
)

func (tr *tree) grow(ctx context.Context, seed uint64, depth int, faulty bool) error {
	tr.entered.Add(1)
	defer tr.exited.Add(1)
	chance := rand.New(rand.NewPCG(seed, 0))
	if depth == 0 {
		return tr.leaf(ctx, chance, faulty)
	}
	struck := faulty && (depth == 1 || chance.IntN(2) == 0)
	var opts []task.Option
	if struck && tr.fault == timeout {
		opts = append(opts, task.Timeout(time.Duration(chance.IntN(200))*time.Microsecond))
	} else if chance.IntN(3) == 0 {
		opts = append(opts, task.Timeout(time.Hour), task.Limit(3))
	}
	if chance.IntN(4) == 0 {
		ctx = background // so that only the interrupt reaches this scope
	}
	s := task.Open(ctx, opts...)
	defer s.Close()
	carrier := chance.IntN(3)
	for i := range 3 {
		seed := chance.Uint64()
		s.Go(func(ctx context.Context) error { return tr.grow(ctx, seed, depth-1, faulty && i == carrier) })
	}
	if struck && tr.fault == earlyReturn {
		return errBoom
	}
	return s.Join()
}

func (tr *tree) leaf(ctx context.Context, chance *rand.Rand, faulty bool) error {
	switch {
	case faulty && tr.fault == failure:
		return errBoom
	case faulty && tr.fault == panicking:
		panic(errBoom)
	case faulty && tr.fault == exiting:
		runtime.Goexit()
	case faulty && tr.fault == cancellation:
		tr.cancel()
	}
	if chance.IntN(2) == 0 {
		return weft.Sleep(time.Hour)
	}
	return weft.SleepContext(ctx, time.Hour)
}

func fell(t *testing.T, seed uint64) {
	ctx, cancel := context.WithCancel(background)
	defer cancel()
	tr := &tree{fault: int(seed % faults), cancel: cancel}
	s := task.Open(ctx)
	defer s.Close()
	s.Go(func(ctx context.Context) error { return tr.grow(ctx, seed, 3, true) })
	is(t, s.Join(), [faults]error{errBoom, errBoom, task.ErrExited, weft.ErrTimeout, context.Canceled, errBoom}[tr.fault])
	equal(t, tr.exited.Load(), tr.entered.Load())
}

func TestFaultInTreeLeavesNothing(t *testing.T) {
	if !testkit.Isolated(t) {
		return
	}
	testkit.BusyCollector(t)
	for seed := range uint64(testkit.Scale(240, 18)) {
		fell(t, seed)
		for th := range thread.All() {
			t.Fatalf("seed %d left %v", seed, th)
		}
		equal(t, park.PendingTimers(), 0)
	}
	testkit.Eventually(t, "no goroutine is left in a task or a context", func() bool {
		var dump strings.Builder
		pprof.Lookup("goroutine").WriteTo(&dump, 1)
		return !strings.Contains(dump.String(), "weft/task.") && !strings.Contains(dump.String(), "\tcontext.")
	})
}

func TestFaultInTreeUnderAnySchedule(t *testing.T) {
	sim.Config{Seeds: testkit.Scale(300, 18), MaxTime: time.Second}.Test(t, func() { fell(t, sim.Rand().Uint64()) })
}
