package sim_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/sim"
	"github.com/weft/weft/wsync"
)

// lostUpdate never waits: only a switch between two critical sections shows its bug.
func lostUpdate() {
	var mu wsync.Mutex
	var both wsync.WaitGroup
	balance := 0
	for range 2 {
		both.Go(func() {
			mu.Lock()
			seen := balance
			mu.Unlock()
			mu.Lock()
			balance = seen + 1
			mu.Unlock()
		})
	}
	both.Wait()
	sim.Logf("balance %d", balance)
	equal(balance, 2)
}

// tornRead shows its bug only if there is a switch at a read lock.
func tornRead() {
	var mu wsync.RWMutex
	version := 0
	read := func() int {
		mu.RLock()
		defer mu.RUnlock()
		return version
	}
	writer := weft.Go(func() {
		mu.Lock()
		version++
		mu.Unlock()
	})
	equal(read(), read())
	writer.Join()
}

// longLead fails if one thread takes 40 steps before another has taken one.
func longLead() {
	steps := 0
	slow := weft.Go(func() { equal(steps < 40, true) })
	ping, pong := wsync.NewChan[int](0), wsync.NewChan[int](0)
	echo := weft.Go(func() {
		for v := range ping.All() {
			pong.Send(v)
		}
	})
	for ; steps < 40; steps++ {
		ping.Send(0)
		pong.Recv()
	}
	ping.Close()
	echo.Join()
	slow.Join()
}

func TestExploration(t *testing.T) {
	for _, strategy := range []sim.Strategy{sim.Mixed, sim.Random, sim.Priority} {
		for _, bug := range []func(){lostUpdate, tornRead} {
			_, err := sim.Config{Strategy: strategy, Seeds: 200}.Search(bug)
			fails(t, err, sim.ErrFailed)
		}
	}
	_, err := sim.Config{Strategy: sim.Priority, Seeds: 200}.Search(longLead)
	fails(t, err, sim.ErrFailed)
	if _, err := (sim.Config{Strategy: sim.Random, Seeds: 50}).Search(longLead); err != nil {
		t.Errorf("the bug that is meant to need priorities does not: %v", err)
	}
}

type recorder struct {
	testing.TB
	failed bool
	out    string
}

func (r *recorder) Name() string                      { return "TestBank/it's" }
func (r *recorder) Failed() bool                      { return r.failed }
func (r *recorder) Logf(format string, args ...any)   { r.out += fmt.Sprintf(format, args...) }
func (r *recorder) Fatalf(format string, args ...any) { r.Logf("FATAL "+format, args...) }

func TestTest(t *testing.T) {
	t.Setenv("WEFT_SEED", "")
	t.Setenv("WEFT_SEEDS", "")
	output := func(c sim.Config, main func(), wants ...string) string {
		t.Helper()
		r := &recorder{TB: t}
		c.Test(r, main)
		for _, want := range wants {
			if !strings.Contains(r.out, want) {
				t.Errorf("no %q in: %s", want, r.out)
			}
		}
		return r.out
	}
	seed := uint64(1)
	for sim.Run(seed, lostUpdate) == nil {
		seed++
	}
	found := output(sim.Config{Parallel: 8}, lostUpdate, "FATAL", "got 1, want 2", "thread 1: balance 1",
		fmt.Sprintf("WEFT_SEED=%d go test", seed), `-run '^TestBank$/^it'\''s$'`)

	runs := 0
	output(sim.Config{Parallel: 1}, func() { runs++; equal(runs != 5, true) }, "nondeterministic", "a replay gave")
	r := &recorder{TB: t}
	sim.Config{Parallel: 1}.Test(r, func() { r.failed = true })
	if !strings.Contains(r.out, "WEFT_SEED=1 ") {
		t.Errorf("after t.Error: %s", r.out)
	}

	t.Setenv("WEFT_SEEDS", "3")
	runs = 0
	if output(sim.Config{Parallel: 1}, func() { runs++ }); runs != 4 {
		t.Errorf("3 seeds and a replay made %d runs", runs)
	}
	t.Setenv("WEFT_SEED", fmt.Sprint(seed))
	output(sim.Config{}, lostUpdate, found)
	output(sim.Config{}, func() {}, "passed")
	t.Setenv("WEFT_SEED", "x")
	output(sim.Config{}, lostUpdate, "FATAL", "not a number")
}
