// Package generators holds the workloads that run on both coro.Pull and iter.Pull.
package generators

import (
	"iter"

	"github.com/weft/weft/bench/measure"
)

// A Pull is coro.Pull or iter.Pull.
type Pull func(iter.Seq[int]) (next func() (int, bool), stop func())

const steps = 1_000_000

// RoundRobin takes a value from each of n generators in turn. Each stays depth frames deep.
func RoundRobin(pull Pull, n, depth int) {
	nexts := make([]func() (int, bool), n)
	for i := range nexts {
		nexts[i], _ = pull(func(yield func(int) bool) {
			measure.Descend(depth, func() {
				for yield(1) {
				}
			})
		})
	}
	laps := max(steps/n, 1)
	measure.PerOp(laps*n, func() {
		sum := 0
		for range laps {
			for _, next := range nexts {
				v, _ := next()
				sum += v
			}
		}
		measure.Equal(sum, laps*n)
	})
}

// Walk has a generator go down depth frames for each value.
func Walk(pull Pull, depth int) {
	next, _ := pull(func(yield func(int) bool) {
		for bottom := func() { yield(1) }; ; {
			measure.Descend(depth, bottom)
		}
	})
	measure.PerOp(steps/10, func() {
		for range steps / 10 {
			next()
		}
	})
}

// Create makes generators of one value, and runs each to its end.
func Create(pull Pull) {
	one := func(yield func(int) bool) { yield(1) }
	measure.PerOp(steps/10, func() {
		for range steps / 10 {
			next, _ := pull(one)
			v, _ := next()
			_, more := next()
			measure.Equal(v == 1 && !more, true)
		}
	})
}

type tree struct {
	left, right *tree
	value       int
}

// grow returns a search tree of the numbers from lo to hi, split at 1/skew.
func grow(lo, hi, skew int) *tree {
	if lo >= hi {
		return nil
	}
	at := lo + (hi-lo)/skew
	return &tree{grow(lo, at, skew), grow(at+1, hi, skew), at}
}

func (t *tree) walk(yield func(int) bool) bool {
	return t == nil || t.left.walk(yield) && yield(t.value) && t.right.walk(yield)
}

// SameFringe compares two trees of different shapes, element by element.
func SameFringe(pull Pull) {
	const size = 100_000
	a, b := grow(0, size, 2), grow(0, size, 5)
	measure.PerOp(size, func() {
		nextA, _ := pull(func(yield func(int) bool) { a.walk(yield) })
		nextB, _ := pull(func(yield func(int) bool) { b.walk(yield) })
		for more := true; more; {
			x, _ := nextA()
			var y int
			y, more = nextB()
			measure.Equal(x, y)
		}
	})
}
