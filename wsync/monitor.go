package wsync

import (
	"context"
	"time"

	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/internal/waitq"
)

// A Monitor is Java's synchronized, wait and notify: a reentrant lock that belongs
// to the thread that entered it, and one set of waiters. It takes the cheapest
// [Kind] of lock that its use allows. Exit, Wait and Notify panic unless the caller
// holds it.
type Monitor struct{ core reentrant }

var monitorClass = &class{name: "Monitor", lazy: true, entering: true}

// Do calls fn inside m, and exits even if fn panics.
func (m *Monitor) Do(fn func()) {
	m.Enter()
	defer m.Exit()
	fn()
}

// Enter waits until no other thread holds m, and adds a hold.
func (m *Monitor) Enter() { m.core.enterPatiently(monitorClass) }

// TryEnter adds a hold unless another thread has one, and reports whether it did.
func (m *Monitor) TryEnter() bool { return m.core.tryEnter(thread.Current(), monitorClass) }

// Exit gives up one hold.
func (m *Monitor) Exit() { m.core.exit(monitorClass) }

// Wait gives up every hold on m until the caller is notified or interrupted. It
// has them all again when it returns, even with an error. If the interrupt came
// after the notify it returns nil, and leaves the flag set.
func (m *Monitor) Wait() error { return m.core.wait(monitorClass, nil, waitq.Interruptibly) }

// WaitTimeout is Wait for at most d. With d zero or less it does not wait at all.
func (m *Monitor) WaitTimeout(d time.Duration) error {
	return m.core.wait(monitorClass, nil, within(d))
}

// WaitContext is Wait that ignores interrupts, and gives up when ctx ends.
func (m *Monitor) WaitContext(ctx context.Context) error {
	return m.core.wait(monitorClass, nil, during(ctx))
}

// Notify ends the longest Wait, if there is one. That thread goes on once it has m again.
func (m *Monitor) Notify() {
	m.core.mustHold(monitorClass, "Notify")
	m.core.notify(nil)
}

// NotifyAll ends every Wait.
func (m *Monitor) NotifyAll() {
	m.core.mustHold(monitorClass, "NotifyAll")
	for m.core.notify(nil) {
	}
}

// HoldCount returns how many holds the caller has on m.
func (m *Monitor) HoldCount() int { return int(m.core.holds(thread.Current())) }

// Stats samples m.
func (m *Monitor) Stats() LockStats { return m.core.stats() }
