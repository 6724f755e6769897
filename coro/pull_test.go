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
	"weak"

	"github.com/weft/weft/coro"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/stack"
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

func TestDroppedIteratorsAreCollected(t *testing.T) {
	testkit.NeedAssembly(t)
	t.Parallel()
	var payloads []weak.Pointer[[64]int]
	for range 100 {
		p := newPayload()
		payloads = append(payloads, weak.Make(p))
		next, _ := coro.Pull(func(yield func(int) bool) { yield(p[0]); p[0]++ })
		next()
	}
	testkit.Eventually(t, "all are collected", func() bool {
		runtime.GC()
		return !slices.ContainsFunc(payloads, func(p weak.Pointer[[64]int]) bool { return p.Value() != nil })
	})
}

// Values travel in integer registers, in floating-point ones, or on the stack.
func TestPullPassesEverySortOfValue(t *testing.T) {
	type mixed struct {
		text string
		x    float32
		p    *int
		b    byte
	}
	testkit.BusyCollector(t)
	checkPull(t, func(int) struct{} { return struct{}{} })
	checkPull(t, func(i int) complex128 { return complex(float64(i), 2) })
	checkPull(t, func(i int) any { return strings.Repeat("x", i%9) })
	checkPull(t, func(i int) mixed { return mixed{strings.Repeat("y", i%9), float32(i), nil, byte(i)} })
	checkPull(t, func(i int) [3]int { return [3]int{i, 2, -i} })
	checkPull(t, func(i int) struct{ a, b, c, d, e, f, g, h int } {
		return struct{ a, b, c, d, e, f, g, h int }{i, 2, 3, 4, 5, 6, 7, -i}
	})
	checkPull(t, func(i int) struct{ a, b, c, d, e, f, g, h, i, j byte } {
		return struct{ a, b, c, d, e, f, g, h, i, j byte }{byte(i), 2, 3, 4, 5, 6, 7, 8, 9, 10}
	})
}

func checkPull[V comparable](t *testing.T, value func(int) V) {
	const n = 300
	next, stop := coro.Pull(func(yield func(V) bool) {
		for i := 0; i < n && yield(value(i)); i++ {
		}
	})
	defer stop()
	for i := range n + 1 {
		if got, ok := next(); ok != (i < n) || ok && got != value(i) || !ok && got != *new(V) {
			t.Fatalf("%T %d: got %v, %v", got, i, got, ok)
		}
		if i%10 == 0 {
			stack.Compact()
		}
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
