package main

import (
	"context"
	"fmt"
	"sync"

	"github.com/weft/weft"
	"github.com/weft/weft/bench/measure"
	"github.com/weft/weft/bench/taskjobs"
	"github.com/weft/weft/task"
)

var poolPeers = goProgram("peers/pools")

func poolPeer(name string, args ...any) side {
	s := side{name: name, program: poolPeers}
	for _, arg := range args {
		s.args = append(s.args, fmt.Sprint(arg))
	}
	return s
}

func init() {
	for _, from := range []struct {
		suffix, about string
		on            func(func()) func()
	}{{"", "a virtual thread", onThread}, {"-from-goroutine", "a goroutine", func(fn func()) func() { return fn }}} {
		for _, n := range []int{10, 100_000} {
			register(workload{
				name: fmt.Sprint("task/fork-join-", n, from.suffix), about: fmt.Sprintf("%s forks and joins %d subtasks", from.about, n),
				sides:   []side{{name: "weft", run: from.on(func() { taskjobs.ForkJoin(n, openScope()) })}, poolPeer("errgroup", "fork-join", n)},
				targets: faster(2),
			})
		}
		register(workload{
			name: "task/executor" + from.suffix, about: from.about + " submits 100,000 short tasks and waits for them",
			sides:   []side{{name: "weft", run: from.on(submitToExecutor)}, {name: "go", run: submitToGoroutines}, poolPeer("ants", "ants", 0)},
			targets: faster(2),
		})
	}
	register(workload{
		name: "task/limit-8", about: "100,000 subtasks, at most 8 at once",
		sides: []side{{name: "weft", run: onThread(func() { taskjobs.ForkJoin(100_000, openScope(task.Limit(8))) })}, poolPeer("errgroup", "limit", 8)},
	}, workload{
		name: "task/tree", about: "scopes nested 5 deep, each of 10 subtasks",
		sides: []side{{name: "weft", run: onThread(func() { taskjobs.Tree(openScope()) })}, poolPeer("errgroup", "tree", 0)},
	})
	for _, depth := range []int{1, 4, 32} {
		register(workload{
			name: fmt.Sprint("task/scoped-value-", depth), about: fmt.Sprintf("read the outermost of %d scoped values, or context values", depth),
			sides:   versus(onThread(func() { readScopedValue(depth) }), func() { readContextValue(depth) }),
			targets: faster(1),
		})
	}
}

func openScope(opts ...task.Option) taskjobs.Fan {
	return func(ctx context.Context, n int, subtask func(context.Context, int) error) error {
		s := task.Open(ctx, opts...)
		defer s.Close()
		for i := range n {
			s.Go(func(ctx context.Context) error { return subtask(ctx, i) })
		}
		return s.Join()
	}
}

func submitToExecutor() {
	taskjobs.Submit(func(results []int) {
		e := task.NewExecutor()
		for i := range results {
			task.Submit(e, func(context.Context) (struct{}, error) {
				results[i]++
				return struct{}{}, nil
			})
		}
		e.Close()
	})
}

func submitToGoroutines() {
	taskjobs.Submit(func(results []int) {
		var wg sync.WaitGroup
		for i := range results {
			wg.Add(1)
			go func() {
				results[i]++
				wg.Done()
			}()
		}
		wg.Wait()
	})
}

func readScopedValue(depth int) {
	wanted := weft.NewScopedValue[int]()
	read := func() {
		measure.PerOp(million, func() {
			sum := 0
			for range million {
				v, _ := wanted.Get()
				sum += v
			}
			measure.Equal(sum, million)
		})
	}
	for range depth - 1 {
		inner := read
		read = func() { weft.NewScopedValue[int]().With(0, inner) }
	}
	wanted.With(1, read)
}

type (
	wantedKey struct{}
	otherKey  int
)

func readContextValue(depth int) {
	ctx := context.WithValue(context.Background(), wantedKey{}, 1)
	for i := range depth - 1 {
		ctx = context.WithValue(ctx, otherKey(i), 0)
	}
	measure.PerOp(million, func() {
		sum := 0
		for range million {
			sum += ctx.Value(wantedKey{}).(int)
		}
		measure.Equal(sum, million)
	})
}
