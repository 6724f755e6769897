package task

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/weft/weft/internal/shard"
)

// A Joiner is a scope's policy: see [WithJoiner]. One that keeps state serves one
// scope. Its methods may read the results of subtasks.
type Joiner interface {
	// OnFork is called by whoever forks, before the subtask starts, even if the scope
	// has been cancelled. True cancels the scope.
	OnFork(AnySubtask) (cancel bool)
	// OnComplete is called on the thread of each subtask that finishes before the
	// scope is cancelled, so concurrently. True cancels the scope.
	OnComplete(AnySubtask) (cancel bool)
	// Err is what Join returns, unless something other than the joiner cancelled the
	// scope. It is called once all subtasks have ended.
	Err() error
}

// AwaitAll returns a joiner that waits for every subtask, and never cancels or fails.
func AwaitAll() Joiner { return awaitAll{} }

type awaitAll struct{}

func (awaitAll) OnFork(AnySubtask) bool     { return false }
func (awaitAll) OnComplete(AnySubtask) bool { return false }
func (awaitAll) Err() error                 { return nil }

// All is a joiner that collects a scope's subtasks, which must all return a T.
type All[T any] struct {
	until   func(*Subtask[T]) bool // nil to stop at a failure, and report it
	failure atomic.Pointer[Subtask[T]]

	mu       shard.Mutex
	subtasks []*Subtask[T]
}

// AllSuccessful returns a joiner that cancels at the first failure, which Join returns.
func AllSuccessful[T any]() *All[T] { return new(All[T]) }

// AllUntil returns a joiner that cancels once done reports true of a subtask that
// has finished. Failures do not make Join fail. done is called concurrently.
func AllUntil[T any](done func(*Subtask[T]) bool) *All[T] {
	if done == nil {
		panic(nilFunction)
	}
	return &All[T]{until: done}
}

// Subtasks returns the subtasks in the order of their forks, whatever their states.
func (j *All[T]) Subtasks() []*Subtask[T] {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.subtasks)
}

// Values returns, after Join, the values of the subtasks that succeeded, in the
// order of their forks.
func (j *All[T]) Values() []T {
	subtasks := j.Subtasks()
	values := make([]T, 0, len(subtasks))
	for _, t := range subtasks {
		if v, err := t.Result(); err == nil {
			values = append(values, v)
		}
	}
	return values
}

// OnFork implements Joiner.
func (j *All[T]) OnFork(t AnySubtask) bool {
	subtask := typed[T](t)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.subtasks = append(j.subtasks, subtask)
	return false
}

// OnComplete implements Joiner.
func (j *All[T]) OnComplete(t AnySubtask) bool {
	if j.until != nil {
		return j.until(typed[T](t))
	}
	return t.State() == Failed && j.failure.CompareAndSwap(nil, typed[T](t))
}

// Err implements Joiner.
func (j *All[T]) Err() error {
	if t := j.failure.Load(); t != nil {
		return t.Err()
	}
	return nil
}

// Any is a joiner that takes the first success of a scope's subtasks, which must all
// return a T.
type Any[T any] struct{ success, failure atomic.Pointer[Subtask[T]] }

// AnySuccessful returns a joiner that cancels at the first success. If there is none,
// Join returns the first failure, or [ErrNoSubtasks].
func AnySuccessful[T any]() *Any[T] { return new(Any[T]) }

// Value returns the first successful subtask's value, or the zero value.
func (j *Any[T]) Value() (value T) {
	if t := j.success.Load(); t != nil {
		value = t.value
	}
	return value
}

// OnFork implements Joiner.
func (j *Any[T]) OnFork(t AnySubtask) bool {
	typed[T](t)
	return false
}

// OnComplete implements Joiner.
func (j *Any[T]) OnComplete(t AnySubtask) bool {
	if t.State() == Succeeded {
		return j.success.CompareAndSwap(nil, typed[T](t))
	}
	j.failure.CompareAndSwap(nil, typed[T](t))
	return false
}

// Err implements Joiner.
func (j *Any[T]) Err() error {
	if j.success.Load() != nil {
		return nil
	}
	if t := j.failure.Load(); t != nil {
		return t.Err()
	}
	return ErrNoSubtasks
}

func typed[T any](t AnySubtask) *Subtask[T] {
	subtask, ok := t.(*Subtask[T])
	if !ok {
		panic(fmt.Sprintf("task: this scope's joiner takes only a %T", subtask))
	}
	return subtask
}
