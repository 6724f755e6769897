package task

import (
	"context"

	"github.com/weft/weft/arch"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/stack"
)

// A Subtask is a function that was forked in a scope.
type Subtask[T any] struct {
	m     member
	fn    func(context.Context) (T, error)
	value T
}

// AnySubtask is a [*Subtask] of any type, or a function given to [Scope.Go].
type AnySubtask interface {
	State() State
	Err() error
}

// Fork starts fn on a new thread in s, unless s has been cancelled. A panic in fn is
// its failure, a [*weft.PanicError]. The owner and the subtasks of s may fork, until
// Join returns.
func Fork[T any](s *Scope, fn func(context.Context) (T, error)) *Subtask[T] {
	if fn == nil {
		panic(nilFunction)
	}
	t := &Subtask[T]{fn: fn}
	t.m.task.Job = (*forked[T])(t)
	s.fork(&t.m, t)
	return t
}

// Go is [Fork] for a function that returns no value.
func (s *Scope) Go(fn func(context.Context) error) {
	if fn == nil {
		panic(nilFunction)
	}
	e := &errand{fn: fn}
	e.m.task.Job = e
	s.fork(&e.m, e)
}

// State returns Unavailable, Succeeded or Failed.
func (t *Subtask[T]) State() State { return t.m.subtaskOutcome().state }

// Result returns what the function returned, or [ErrUnavailable]. It panics before
// the scope's Join has returned, except in a [Joiner].
func (t *Subtask[T]) Result() (value T, err error) {
	o := t.m.readOutcome()
	if o != unavailable {
		value = t.value
	}
	return value, o.err
}

// Err returns the error of Result.
func (t *Subtask[T]) Err() error { return t.m.readOutcome().err }

var unavailable = &outcome{Unavailable, ErrUnavailable}

func (m *member) subtaskOutcome() *outcome {
	if o := m.outcome.Load(); o != nil {
		return o
	}
	return unavailable
}

func (m *member) readOutcome() *outcome {
	if s := m.scope(); !s.joined.Load() && (s.joiner == nil || thread.Current().Extras().InJoiner == 0) {
		panic("task: a subtask's result was read before Join returned")
	}
	return m.subtaskOutcome()
}

func (m *member) scope() *Scope { return (*Scope)(m.task.Container.Scope.(*closer)) }

// forked is a Subtask as a thread.Job.
type forked[T any] Subtask[T]

func (t *forked[T]) Entry() uintptr { return codeOf(t.fn) }

func (t *forked[T]) Run() {
	err := ErrExited
	defer t.m.finish((*Subtask[T])(t), &err)
	if !t.m.task.Skipped() {
		t.value, err = t.fn(&t.m.scope().ctx)
	}
}

// An errand is a subtask that has no value.
type errand struct {
	m  member
	fn func(context.Context) error
}

func (e *errand) State() State   { return e.m.subtaskOutcome().state }
func (e *errand) Err() error     { return e.m.readOutcome().err }
func (e *errand) Entry() uintptr { return codeOf(e.fn) }

func (e *errand) Run() {
	err := ErrExited
	defer e.m.finish(e, &err)
	if !e.m.task.Skipped() {
		err = e.fn(&e.m.scope().ctx)
	}
}

func (s *Scope) fork(m *member, t AnySubtask) {
	here, c := stack.Here(), &s.group.container
	me := thread.Enclosing(here)
	switch {
	case c.Owner == nil:
		panic("task: fork in a Scope that was not made by Open")
	case s.joined.Load():
		panic("task: fork in a scope that has been joined or closed")
	case me != nil && me.Rebound(c):
		thread.Violation("a subtask was forked under a binding that was made after Open")
	}
	m.task.Container = c
	if s.joiner != nil {
		s.consult(s.joiner.OnFork, t, ErrCanceled)
		here = stack.Here() // the joiner may have waited
	}
	switch {
	case s.stopped():
	case !s.group.prepare(&m.task, here):
		s.settle(m, t, errDeclined)
	case s.limiter != nil:
		s.forkLimited(me, waiting{m, t})
	default:
		s.start(m, t)
	}
}

// start reports whether the subtask's thread has started.
func (s *Scope) start(m *member, t AnySubtask) bool {
	err := s.group.start(&m.task)
	if err != nil && err != errSealed {
		s.settle(m, t, refusal(err))
	}
	return err == nil
}

// finish is deferred by a subtask's thread.
func (m *member) finish(t AnySubtask, err *error) {
	if *err == ErrExited {
		if value := recover(); value != nil {
			*err = panicError(value)
		}
	}
	s := m.scope()
	if s.limiter != nil {
		defer s.passSlot()
	}
	s.settle(m, t, *err)
}

func (s *Scope) settle(m *member, t AnySubtask, err error) {
	if s.stopped() || err != nil && s.Canceled() {
		return
	}
	arch.StoreReleasePointer(&m.outcome, outcomeOf(err))
	switch {
	case s.joiner != nil && err == nil:
		s.consult(s.joiner.OnComplete, t, ErrCanceled)
	case s.joiner != nil:
		s.consult(s.joiner.OnComplete, t, err)
	case err != nil:
		s.cancel(&verdict{cause: err})
	}
}

// consult calls one of the joiner's hooks, and cancels s if that asks for it.
func (s *Scope) consult(hook func(AnySubtask) bool, t AnySubtask, cause error) {
	me := thread.Current().Extras()
	me.InJoiner++
	defer func() { me.InJoiner-- }()
	if hook(t) {
		s.cancel(&verdict{cause: cause, byJoiner: true})
	}
}
