package wsync

import (
	"context"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/internal/waitq"
	"github.com/weft/weft/park"
)

// A ReentrantMutex is Java's ReentrantLock. It belongs to the thread that locked it,
// which may lock it again, and must unlock it as often.
type ReentrantMutex struct {
	core reentrant
	// Fair grants the lock in order of arrival, at the cost of a switch of threads at
	// each contended Unlock. It must not change after the first use.
	Fair bool
}

var (
	reentrantClass = &class{name: "ReentrantMutex", lazy: true}
	fairClass      = &class{name: "ReentrantMutex", fair: true}
)

func (m *ReentrantMutex) class() *class {
	if m.Fair {
		return fairClass
	}
	return reentrantClass
}

// Lock waits until no other thread holds m, and adds a hold.
func (m *ReentrantMutex) Lock() { m.core.enterPatiently(m.class()) }

// LockInterruptibly is Lock that gives up if the caller is interrupted.
func (m *ReentrantMutex) LockInterruptibly() error {
	return m.core.enterWithin(m.class(), waitq.Interruptibly)
}

// LockTimeout is LockInterruptibly for at most d.
func (m *ReentrantMutex) LockTimeout(d time.Duration) error {
	return m.core.enterWithin(m.class(), within(d))
}

// LockContext is Lock that gives up when ctx ends.
func (m *ReentrantMutex) LockContext(ctx context.Context) error {
	return m.core.enterWithin(m.class(), during(ctx))
}

func (r *reentrant) enterWithin(c *class, limit *park.Wait) error {
	me, err := begin(limit)
	if err != nil {
		return err
	}
	return r.enter(me, c, limit)
}

// TryLock adds a hold unless another thread has one, and reports whether it did. It
// jumps the queue even if m is fair; LockTimeout(0) does not.
func (m *ReentrantMutex) TryLock() bool { return m.core.tryEnter(thread.Current(), m.class()) }

// Unlock gives up one hold, and panics if the caller has none.
func (m *ReentrantMutex) Unlock() { m.core.exit(m.class()) }

// HoldCount returns how many holds the caller has on m.
func (m *ReentrantMutex) HoldCount() int { return int(m.core.holds(thread.Current())) }

// Owner samples which thread holds m. It returns nil if none does.
func (m *ReentrantMutex) Owner() *weft.Thread { return (*weft.Thread)(m.core.holder()) }

// Stats samples m.
func (m *ReentrantMutex) Stats() LockStats { return m.core.stats() }

// A Condition is a set of threads that wait for something that a ReentrantMutex
// guards. Its methods panic unless the caller holds that mutex.
type Condition struct {
	mutex *ReentrantMutex
	set   *waitSet
}

// NewCondition returns a new condition of m.
func (m *ReentrantMutex) NewCondition() *Condition {
	return &Condition{m, m.core.newWaitSet(m.class())}
}

// Await is as [Monitor.Wait].
func (c *Condition) Await() error { return c.await(waitq.Interruptibly) }

// AwaitTimeout is Await for at most d. With d zero or less it does not wait at all.
func (c *Condition) AwaitTimeout(d time.Duration) error { return c.await(within(d)) }

// AwaitContext is Await that ignores interrupts, and gives up when ctx ends.
func (c *Condition) AwaitContext(ctx context.Context) error { return c.await(during(ctx)) }

// AwaitUninterruptibly is Await that only a signal ends.
func (c *Condition) AwaitUninterruptibly() { c.await(waitq.Forever) }

func (c *Condition) await(limit *park.Wait) error {
	m := c.owner()
	return m.core.wait(m.class(), c.set, limit)
}

// Signal ends the longest Await, if there is one.
func (c *Condition) Signal() {
	m := c.owner()
	m.core.mustHold(m.class(), "Signal")
	m.core.notify(c.set)
}

// SignalAll ends every Await.
func (c *Condition) SignalAll() {
	m := c.owner()
	m.core.mustHold(m.class(), "SignalAll")
	for m.core.notify(c.set) {
	}
}

func (c *Condition) owner() *ReentrantMutex {
	if c.mutex == nil {
		panic("wsync: a Condition must come from ReentrantMutex.NewCondition")
	}
	return c.mutex
}
