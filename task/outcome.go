package task

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"unsafe"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/goruntime"
	"github.com/weft/weft/internal/thread"
)

var (
	// ErrCanceled is the error of what was cancelled for no other reason. It matches
	// context.Canceled.
	ErrCanceled = fmt.Errorf("task: %w", context.Canceled)
	// ErrRejected is the error of a task that got no thread.
	ErrRejected = errors.New("task: rejected")
	// ErrUnavailable is the error of a subtask that did not finish before its scope
	// was cancelled.
	ErrUnavailable = errors.New("task: the subtask's scope was cancelled before it finished")
	// ErrExited is the error of a task that called runtime.Goexit, or that a factory's
	// thread never ran.
	ErrExited = errors.New("task: the thread exited before its function returned")
	// ErrNoSubtasks is the error of an [AnySuccessful] scope in which nothing was forked.
	ErrNoSubtasks = errors.New("task: no subtask was forked")
)

// A State is how a subtask or a future stands.
type State uint8

// The states.
const (
	Unavailable State = iota // a subtask that has not finished, or did so too late
	Running                  // a future that has not settled
	Succeeded
	Failed
	Canceled // a future
)

func (s State) String() string {
	if s > Canceled {
		return fmt.Sprintf("State(%d)", uint8(s))
	}
	return [...]string{"unavailable", "running", "succeeded", "failed", "canceled"}[s]
}

// An outcome is shared unless it is a failure, which keeps tasks small.
type outcome struct {
	state State
	err   error
}

var (
	success      = &outcome{state: Succeeded}
	cancellation = &outcome{Canceled, ErrCanceled}
)

func outcomeOf(err error) *outcome {
	if err == nil {
		return success
	}
	return &outcome{Failed, err}
}

// A member is what subtasks and futures have in common.
type member struct {
	task    thread.Task
	outcome atomic.Pointer[outcome] // nil until it settles
}

// panicError is called during the panic, so that it sees the stack.
func panicError(value any) error { return &weft.PanicError{Value: value, Stack: debug.Stack()} }

// codeOf is goruntime.CodeOf for a function of any type F.
func codeOf[F any](fn F) uintptr { return goruntime.CodeOf(*(*func())(unsafe.Pointer(&fn))) }

const nilFunction = "task: nil function"
