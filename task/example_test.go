package task_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/task"
)

var requestID = weft.NewScopedValue[string]()

// backend stands for a call that takes a while, and logs its request's ID.
func backend(name string, takes time.Duration) func(context.Context) (string, error) {
	return func(context.Context) (string, error) {
		id, _ := requestID.Get()
		return name + " for " + id, weft.Sleep(takes)
	}
}

// A fan-out with a deadline and a request ID. However page returns, no call is left running.
func Example() {
	page := func(ctx context.Context, deadline, slowest time.Duration) (string, error) {
		s := task.Open(ctx, task.Timeout(deadline))
		defer s.Close()
		user := task.Fork(s, backend("user", time.Millisecond))
		orders := task.Fork(s, backend("orders", slowest))
		if err := s.Join(); err != nil {
			return "", err
		}
		u, _ := user.Result()
		o, _ := orders.Result()
		return u + ", " + o, nil
	}
	requestID.With("request 1", func() { fmt.Println(page(context.Background(), time.Minute, 2*time.Millisecond)) })
	requestID.With("request 2", func() {
		_, err := page(context.Background(), 5*time.Millisecond, time.Hour)
		fmt.Println(errors.Is(err, context.DeadlineExceeded))
	})
	// Output:
	// user for request 1, orders for request 1 <nil>
	// true
}

func ExampleScope_Go() {
	squares := make([]int, 6)
	s := task.Open(context.Background(), task.Limit(2))
	defer s.Close()
	for i := range squares {
		s.Go(func(context.Context) error {
			squares[i] = i * i
			return nil
		})
	}
	fmt.Println(s.Join(), squares)
	// Output: <nil> [0 1 4 9 16 25]
}

func ExampleAnySuccessful() {
	first := task.AnySuccessful[string]()
	s := task.Open(context.Background(), task.WithJoiner(first))
	defer s.Close()
	for mirror, takes := range map[string]time.Duration{"near": time.Millisecond, "far": time.Hour} {
		task.Fork(s, func(context.Context) (string, error) { return mirror, weft.Sleep(takes) })
	}
	fmt.Println(s.Join(), first.Value())
	// Output: <nil> near
}

func ExampleSubmit() {
	e := task.NewExecutor()
	defer e.Close()
	answer := task.Submit(e, func(context.Context) (int, error) { return 6 * 7, nil })
	fmt.Println(answer.Get())
	// Output: 42 <nil>
}

func ExampleInvokeAll() {
	e := task.NewExecutor()
	defer e.Close()
	futures, _ := task.InvokeAll(context.Background(), e,
		func(context.Context) (int, error) { return 1, weft.Sleep(time.Millisecond) },
		func(context.Context) (int, error) { return 0, errors.New("out of stock") },
		func(context.Context) (int, error) { return 3, nil },
	)
	for _, f := range futures {
		fmt.Println(f.Get())
	}
	// Output:
	// 1 <nil>
	// 0 out of stock
	// 3 <nil>
}
