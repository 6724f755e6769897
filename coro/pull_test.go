package coro_test

import (
	"iter"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/weft/weft/coro"
	"github.com/weft/weft/internal/testkit"
)

type pullFunc func(iter.Seq[string]) (func() (string, bool), func())

// drive does a seeded series of things, rude ones too, on both sides of an iterator.
func drive(pull pullFunc, seed uint64) string {
	var l log
	r := rand.New(rand.NewPCG(seed, 0))
	next, stop := pull(func(yield func(string) bool) {
		defer l.add("deferred")
		for i := range r.IntN(6) {
			more := yield(strings.Repeat("v", i))
			l.add("yield:", more)
			switch r.IntN(12) {
			case 0:
				panic("thrown")
			case 1:
				runtime.Goexit()
			case 2, 3, 4: // goes on regardless
			default:
				if !more {
					return
				}
			}
		}
	})
	for range 8 {
		var step sync.WaitGroup
		step.Go(func() {
			defer func() { l.add("recovered:", recover()) }()
			if r.IntN(6) == 0 {
				stop()
				l.add("stopped")
			} else {
				l.add(next())
			}
		})
		step.Wait()
	}
	return strings.Join(l, " ")
}

func TestPullBehavesAsIterPull(t *testing.T) {
	for seed := range uint64(testkit.Scale(500, 100)) {
		if got, want := drive(coro.Pull[string], seed), drive(iter.Pull[string], seed); got != want {
			t.Fatalf("seed %d:\ngot  %s\nwant %s", seed, got, want)
		}
	}
}

func TestPull2(t *testing.T) {
	want := map[string]int{"a": 1, "b": 2}
	got := map[string]int{}
	next, stop := coro.Pull2(maps.All(want))
	defer stop()
	for k, v, ok := next(); ok; k, v, ok = next() {
		got[k] = v
	}
	if k, v, ok := next(); !maps.Equal(got, want) || k != "" || v != 0 || ok {
		t.Error(got, k, v, ok)
	}
}

func TestPullNests(t *testing.T) {
	seq := slices.Values([]int{1, 2, 3})
	for range 20 {
		source := seq
		seq = func(yield func(int) bool) {
			next, stop := coro.Pull(source)
			defer stop()
			for v, ok := next(); ok && yield(v+1); v, ok = next() {
			}
		}
	}
	if got := slices.Collect(seq); !slices.Equal(got, []int{21, 22, 23}) {
		t.Error(got)
	}
}

func TestPullUnderAnotherThreadLock(t *testing.T) {
	next, stop := coro.Pull(slices.Values([]int{1, 2}))
	defer stop()
	first, _ := next()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if second, _ := next(); first != 1 || second != 2 {
		t.Error(first, second)
	}
}

func TestPullRefusesToReenter(t *testing.T) {
	var next func() (int, bool)
	next, _ = coro.Pull(func(yield func(int) bool) {
		testkit.Panics(t, "already running", func() { next() })
		yield(1)
	})
	if v, ok := next(); v != 1 || !ok {
		t.Error(v, ok)
	}
}
