package task_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/task"
)

func joinWith(j task.Joiner, jobs ...job) error {
	s := task.Open(background, task.WithJoiner(j))
	defer s.Close()
	for _, fn := range jobs {
		task.Fork(s, fn)
	}
	return s.Join()
}

func delayed(d time.Duration, then job) job {
	return func(ctx context.Context) (int, error) {
		weft.Sleep(d)
		return then(ctx)
	}
}

func states(subtasks []*task.Subtask[int]) string {
	var all []task.State
	for _, t := range subtasks {
		all = append(all, t.State())
	}
	return fmt.Sprint(all)
}

func TestAllSuccessful(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		all := task.AllSuccessful[int]()
		is(t, joinWith(all, delayed(time.Millisecond, returns(1)), returns(2), returns(3)), nil)
		equal(t, fmt.Sprint(all.Values()), "[1 2 3]")
		all = task.AllSuccessful[int]()
		equal(t, joinWith(all, sleeps, fails(errBoom)), errBoom)
		equal(t, states(all.Subtasks()), "[unavailable failed]")
		testkit.Panics(t, "takes only a *task.Subtask[string]", func() { joinWith(task.AllSuccessful[string](), returns(1)) })
	})
}

func TestAwaitAll(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		s := task.Open(background, task.WithJoiner(task.AwaitAll()))
		defer s.Close()
		subtasks := []*task.Subtask[int]{task.Fork(s, fails(errBoom)), task.Fork(s, delayed(time.Millisecond, returns(1)))}
		testkit.Panics(t, "before Join", func() { subtasks[0].Err() })
		is(t, s.Join(), nil)
		equal(t, states(subtasks), "[failed succeeded]")
	})
}

func TestAllUntil(t *testing.T) {
	simulated(t, func(t *testing.T) {
		all := task.AllUntil(func(sub *task.Subtask[int]) bool { v, _ := sub.Result(); return v == 2 })
		is(t, joinWith(all, sleeps, fails(errBoom), delayed(time.Second, returns(2)), returns(1)), nil)
		equal(t, states(all.Subtasks()), "[unavailable failed succeeded succeeded]")
	})
}

func TestAnySuccessful(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		first := task.AnySuccessful[int]()
		is(t, joinWith(first, sleeps, fails(errBoom), returns(4), watches), nil)
		equal(t, first.Value(), 4)
		is(t, joinWith(task.AnySuccessful[int]()), task.ErrNoSubtasks)
	})
	simulated(t, func(t *testing.T) {
		is(t, joinWith(task.AnySuccessful[int](), delayed(time.Second, fails(errors.New("later"))), fails(errBoom)), errBoom)
	})
}

// A census cancels at its third fork.
type census struct {
	t         *testing.T
	owner     *weft.Thread
	forks     int
	completed atomic.Int32
}

func (c *census) OnFork(sub task.AnySubtask) bool {
	equal(c.t, weft.Current(), c.owner)
	is(c.t, sub.Err(), task.ErrUnavailable)
	c.forks++
	return c.forks == 3
}

func (c *census) OnComplete(sub task.AnySubtask) bool {
	equal(c.t, weft.Current() != c.owner, true)
	is(c.t, sub.Err(), nil)
	c.completed.Add(1)
	return false
}

func (c *census) Err() error { return errBoom }

func TestCustomJoiner(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		c := &census{t: t, owner: weft.Current()}
		s := task.Open(background, task.WithJoiner(c))
		defer s.Close()
		s.Go(func(context.Context) error { return nil })
		until(func() bool { return c.completed.Load() == 1 })
		task.Fork(s, sleeps)
		task.Fork(s, explode)
		task.Fork(s, explode)
		equal(t, s.Join(), errBoom)
		equal(t, c.forks, 4)
		equal(t, c.completed.Load(), 1)
	})
}
