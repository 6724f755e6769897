// Package taskjobs holds what weft and its peers share in the workloads of package task.
package taskjobs

import (
	"context"
	"slices"

	"github.com/weft/weft/bench/measure"
)

const tasks = 100_000

// A Fan runs subtask for each number below n, concurrently, and waits for them all.
type Fan func(ctx context.Context, n int, subtask func(context.Context, int) error) error

// ForkJoin reports the time for each subtask, in fans of n.
func ForkJoin(n int, fan Fan) {
	Submit(func(results []int) {
		for batch := range slices.Chunk(results, n) {
			measure.Check(fan(context.Background(), n, func(_ context.Context, i int) error {
				batch[i]++
				return nil
			}))
		}
	})
}

// Tree reports the time for each leaf of a tree of fans of 10.
func Tree(fan Fan) {
	var grow func(context.Context, []int) error
	grow = func(ctx context.Context, leaves []int) error {
		if len(leaves) == 1 {
			leaves[0]++
			return nil
		}
		share := len(leaves) / 10
		return fan(ctx, 10, func(ctx context.Context, i int) error { return grow(ctx, leaves[i*share:][:share]) })
	}
	Submit(func(results []int) { measure.Check(grow(context.Background(), results)) })
}

// Submit reports the time for each task of round, whose tasks each increment a result.
func Submit(round func(results []int)) {
	results, rounds := make([]int, tasks), 0
	measure.PerOp(tasks, func() {
		round(results)
		rounds++
	})
	measure.Equal(slices.Min(results), rounds)
	measure.Equal(slices.Max(results), rounds)
}
