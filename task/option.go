package task

import (
	"time"

	"github.com/weft/weft"
)

// An Option configures a scope. [Name] and [Factory] also configure an executor.
type Option func(*options)

type options struct {
	name    string
	factory weft.Factory
	joiner  Joiner
	limit   int
	timeout time.Duration
	timed   bool
}

func resolve(opts []Option) options {
	if len(opts) == 0 {
		return options{}
	}
	o := new(options)
	for _, set := range opts {
		if set == nil {
			panic("task: nil Option")
		}
		set(o)
	}
	return *o
}

// Name names a scope or an executor in dumps.
func Name(name string) Option { return func(o *options) { o.name = name } }

// Factory has f make the threads, for example to name them or to choose their
// scheduler. A task that f declines fails with [ErrRejected]. By default they are
// virtual threads with the scheduler of whoever forks or submits them.
func Factory(f weft.Factory) Option {
	if f == nil {
		panic("task: nil Factory")
	}
	return func(o *options) { o.factory = f }
}

// Timeout cancels the scope with [weft.ErrTimeout] once d has passed since Open, on
// the opener's clock. It is also the deadline of the subtasks' context.
func Timeout(d time.Duration) Option {
	return func(o *options) { o.timeout, o.timed = d, true }
}

// Limit lets at most n subtasks of the scope run at once; the others start in the
// order of their forks. The owner's fork waits until its subtask starts. A subtask's
// fork does not, so that a recursive walk cannot deadlock.
func Limit(n int) Option {
	if n < 1 {
		panic("task: Limit must be at least 1")
	}
	return func(o *options) { o.limit = n }
}

// WithJoiner has j decide when the scope is cancelled, and what Join returns.
func WithJoiner(j Joiner) Option {
	if j == nil {
		panic("task: nil Joiner")
	}
	return func(o *options) { o.joiner = j }
}
