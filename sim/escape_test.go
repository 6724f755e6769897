package sim_test

import (
	"context"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/sim"
	"github.com/weft/weft/stack"
)

func TestBlockingInGoIsReported(t *testing.T) {
	release := make(chan struct{})
	var mu sync.Mutex
	mu.Lock()
	blocks := map[string]func(){"chan receive": func() { <-release }}
	if !testing.Short() {
		blocks["sync.Mutex.Lock"] = func() { mu.Lock() }
	}
	var blocked []*weft.Thread
	for state, block := range blocks {
		started := make(chan *weft.Thread, 1)
		err := sim.Run(1, func() { started <- weft.Current(); block(); weft.Park() })
		fails(t, err, sim.ErrNondeterministic, state, "TestBlockingInGoIsReported", "escape_test.go:")
		blocked = append(blocked, <-started)
	}
	close(release)
	mu.Unlock()
	for _, th := range blocked {
		testkit.Eventually(t, "the abandoned run is torn down", func() bool { return !th.IsAlive() })
	}
}

func TestBriefBlockIsReported(t *testing.T) {
	testkit.NeedAssembly(t)
	err := sim.Run(1, func() {
		for range 100 { // a collection can hide one
			time.Sleep(time.Microsecond)
			weft.Yield()
		}
	})
	fails(t, err, sim.ErrNondeterministic, "time.Sleep", "TestBriefBlockIsReported")
}

func TestOtherEscapesAreReported(t *testing.T) {
	for text, main := range map[string]func(){
		"real time": func() {
			ctx, cancel := context.WithTimeout(background, time.Hour)
			defer cancel()
			weft.SleepContext(ctx, time.Second)
		},
		"another scheduler": func() { weft.Virtual().Scheduler(new(weft.Loop)).Start(func() {}) },
		"outside the simulation woke": func() {
			parked, woken := weft.Go(weft.Park), make(chan error, 1)
			weft.Sleep(1)
			go func() { woken <- parked.Unpark() }()
			for len(woken) == 0 {
				runtime.Gosched()
			}
		},
		"from time.Now": func() {
			listen(":1").(interface{ SetDeadline(time.Time) error }).SetDeadline(time.Now().Add(time.Hour))
		},
	} {
		fails(t, sim.Run(1, main), sim.ErrNondeterministic, text, "TestOtherEscapesAreReported")
	}
}

func TestPinnedWaitIsReported(t *testing.T) {
	if testkit.Isolated(t) { // the run is abandoned for good
		fails(t, sim.Run(1, func() { stack.Here().Pin(); weft.Yield(); weft.Sleep(1) }), sim.ErrNondeterministic, "pinned", "TestPinnedWait")
	}
}

func TestDivergentReplay(t *testing.T) {
	runs := 0
	diverge := func() {
		weft.Yield()
		if runs++; runs%2 == 0 {
			weft.Sleep(time.Second)
		}
	}
	_, err := sim.Config{}.Replay(3, diverge)
	fails(t, err, sim.ErrNondeterministic, "step 2", "TestDivergentReplay")
	_, err = sim.Config{}.Replay(3, func() {
		if runs++; runs%2 == 0 {
			sim.Failf("only now")
		}
	})
	fails(t, err, sim.ErrNondeterministic, "only now")
}
