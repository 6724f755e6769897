package task

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/weft/weft/internal/shard"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/park"
	"github.com/weft/weft/stack"
)

// An Executor starts a new thread for each task: it has no pool and no queue. Its
// methods are safe for concurrent use, and its zero value is ready to use.
type Executor struct {
	group group
	down  atomic.Bool

	mu      shard.Mutex
	waiters []*thread.Thread // for Shutdown
}

// NewExecutor returns an executor, which the caller should close.
func NewExecutor(opts ...Option) *Executor {
	o := resolve(opts)
	if o.timed || o.limit != 0 || o.joiner != nil {
		panic("task: Timeout, Limit and WithJoiner are options of a scope, not of an executor")
	}
	e := new(Executor)
	e.group.container.Name, e.group.factory = o.name, o.factory
	return e
}

var (
	errShutDown = fmt.Errorf("%w: the executor has been shut down", ErrRejected)
	errDeclined = fmt.Errorf("%w: the factory made no thread", ErrRejected)
)

func refusal(err error) error { return fmt.Errorf("%w by the scheduler: %w", ErrRejected, err) }

// start returns why m's thread has not started, if so.
func (e *Executor) start(m *member) error {
	m.task.Container = &e.group.container
	switch {
	case e.down.Load():
		return errShutDown
	case !e.group.prepare(&m.task, stack.Here()):
		return errDeclined
	}
	if err := e.group.start(&m.task); err == errSealed {
		return errShutDown
	} else if err != nil {
		return refusal(err)
	}
	return nil
}

// Shutdown has e reject new tasks, and lets those that it has finish.
func (e *Executor) Shutdown() { e.shutDown() }

// ShutdownNow is Shutdown that also ends the tasks' contexts and interrupts them.
func (e *Executor) ShutdownNow() {
	for _, k := range e.shutDown() {
		k.Job.(interface{ interrupt() }).interrupt()
	}
}

func (e *Executor) shutDown() (running []*thread.Task) {
	running = e.group.seal()
	e.down.Store(true)
	e.mu.Lock()
	waiters := e.waiters
	e.waiters = nil
	e.mu.Unlock()
	for _, t := range waiters {
		t.Signal(thread.Wakeup)
	}
	return running
}

// IsShutdown reports whether e has been shut down.
func (e *Executor) IsShutdown() bool { return e.down.Load() }

// IsTerminated reports whether e has been shut down and all its threads have ended.
func (e *Executor) IsTerminated() bool { return e.down.Load() && e.group.newest() == nil }

// AwaitTermination waits until e has terminated, or returns [weft.ErrInterrupted].
func (e *Executor) AwaitTermination() error { return e.await(&park.Wait{Interruptible: true}) }

// AwaitTerminationContext is AwaitTermination that ignores interrupts, and gives up
// when ctx ends.
func (e *Executor) AwaitTerminationContext(ctx context.Context) error {
	return e.await(&park.Wait{Context: ctx})
}

func (e *Executor) await(w *park.Wait) error {
	me := thread.Current()
	if me.Container() == &e.group.container {
		panic("task: a task waited for the termination of its own executor")
	}
	if !e.down.Load() {
		e.mu.Lock()
		e.waiters = append(e.waiters, me)
		e.mu.Unlock()
		err := w.Until(me, e.down.Load)
		e.mu.Lock()
		e.waiters = slices.DeleteFunc(e.waiters, func(t *thread.Thread) bool { return t == me })
		e.mu.Unlock()
		if err != nil {
			return err
		}
	}
	return e.group.drain(me, w)
}

// Close shuts e down and waits for all its tasks. If the caller is interrupted, Close
// interrupts them, still waits, and returns with the caller's flag set.
func (e *Executor) Close() {
	e.Shutdown()
	if e.AwaitTermination() != nil {
		e.ShutdownNow()
		e.await(&park.Wait{})
		thread.Current().Signal(thread.Interrupt)
	}
}
