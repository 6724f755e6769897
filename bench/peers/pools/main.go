// Pools is the errgroup and ants sides of the workloads of package task.
//
//	pools fork-join|limit|tree|ants n
package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync"

	"github.com/panjf2000/ants/v2"
	"golang.org/x/sync/errgroup"

	"github.com/weft/weft/bench/measure"
	"github.com/weft/weft/bench/taskjobs"
)

func main() {
	if len(os.Args) != 3 {
		measure.Check(fmt.Errorf("usage: pools fork-join|limit|tree|ants n"))
	}
	n, err := strconv.Atoi(os.Args[2])
	measure.Check(err)
	switch os.Args[1] {
	case "fork-join":
		taskjobs.ForkJoin(n, group(-1))
	case "limit":
		taskjobs.ForkJoin(100_000, group(n))
	case "tree":
		taskjobs.Tree(group(-1))
	case "ants":
		submitToAnts()
	default:
		measure.Check(fmt.Errorf("no job %q", os.Args[1]))
	}
}

func group(limit int) taskjobs.Fan {
	return func(ctx context.Context, n int, subtask func(context.Context, int) error) error {
		g, ctx := errgroup.WithContext(ctx)
		g.SetLimit(limit)
		for i := range n {
			g.Go(func() error { return subtask(ctx, i) })
		}
		return g.Wait()
	}
}

func submitToAnts() {
	pool, err := ants.NewPool(128 * runtime.GOMAXPROCS(0))
	measure.Check(err)
	defer pool.Release()
	taskjobs.Submit(func(results []int) {
		var wg sync.WaitGroup
		for i := range results {
			wg.Add(1)
			measure.Check(pool.Submit(func() {
				results[i]++
				wg.Done()
			}))
		}
		wg.Wait()
	})
}
