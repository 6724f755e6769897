package chain_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft/internal/chain"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/stack"
)

// still is a driver whose threads never run, so that a test can pose them.
type still struct{ thread.Driver }

func (still) Start(*thread.Thread, *stack.Host) error { return nil }
func (still) Ready(*thread.Thread) error              { return nil }
func (still) Carrier(*thread.Thread) string           { return "" }

type lock struct{ holder func() *thread.Thread }

func (l *lock) Holder() *thread.Thread { return l.holder() }
func (l *lock) String() string         { return "lock" }

func pose(n int) (threads []*thread.Thread) {
	home := &thread.Home{Driver: still{}, Virtual: true}
	for range n {
		t := new(thread.Thread)
		t.Init(home, func() {})
		t.Start(stack.Here())
		threads = append(threads, t)
	}
	return threads
}

func waitFor(t *thread.Thread, holder func() *thread.Thread) {
	t.SetBlocker(&thread.Blocker{Resource: &lock{holder}})
	t.Parked(thread.Wakeup)
}

func TestRandomGraphs(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		threads := pose(1 + random.IntN(12))
		next := map[*thread.Thread]*thread.Thread{}
		for _, th := range threads {
			if random.IntN(5) > 0 {
				next[th] = threads[random.IntN(len(threads))]
				waitFor(th, func() *thread.Thread { return next[th] })
			}
		}
		// follow says whether th is in a cycle, or else how far it is from which head.
		follow := func(th *thread.Thread) (cyclic bool, head *thread.Thread, steps int) {
			for head = th; next[head] != nil && steps <= len(threads); steps++ {
				if head = next[head]; head == th {
					return true, nil, 0
				}
			}
			return false, head, steps
		}
		edges, opened := 0, map[*thread.Thread]int{}
		for _, c := range chain.Find(slices.Values(threads)) {
			for i, l := range c.Links {
				cyclic, _, _ := follow(l.Thread)
				if l.Resource != nil && (next[l.Thread] != c.Links[(i+1)%len(c.Links)].Thread || cyclic != (c.Kind == chain.Deadlocked)) {
					t.Fatalf("seed %d: link %d is wrong in %v", seed, i, c)
				}
				if l.Resource != nil {
					edges++
				}
			}
			if head := c.Links[len(c.Links)-1].Thread; c.Kind == chain.Open {
				if next[head] != nil || opened[head] != 0 {
					t.Fatalf("seed %d: %v has no head of its own", seed, c)
				}
				opened[head] = len(c.Links) - 1
			}
		}
		if edges != len(next) {
			t.Fatalf("seed %d: the chains have %d of %d waits", seed, edges, len(next))
		}
		for _, th := range threads {
			if cyclic, head, steps := follow(th); !cyclic && next[head] == nil && steps > opened[head] {
				t.Fatalf("seed %d: the open chain to %v is not the longest", seed, head)
			}
		}
	}
}

// Each time that it is looked at, one of the two has moved on and is waiting again.
func TestCycleThatNeverHoldsAtOnceIsNoDeadlock(t *testing.T) {
	threads := pose(2)
	a, b := threads[0], threads[1]
	waitFor(a, func() *thread.Thread { return b })
	waitFor(b, func() *thread.Thread {
		a.Signal(thread.Wakeup)
		a.Parked(thread.Wakeup)
		return a
	})
	if chains := chain.Find(slices.Values(threads)); len(chains) != 1 || chains[0].Kind != chain.Open {
		t.Errorf("got %v", chains)
	}
}

func TestLongCycle(t *testing.T) {
	threads := pose(10_000)
	for i, th := range threads {
		waitFor(th, func() *thread.Thread { return threads[(i+1)%len(threads)] })
	}
	if chains := chain.Find(slices.Values(threads[:1])); len(chains) != 1 || len(chains[0].Links) != len(threads) || chains[0].Kind != chain.Deadlocked {
		t.Errorf("got %d chains", len(chains))
	}
}
