package wsync

import "sync/atomic"

// A Once is a drop-in for sync.Once, whose function may park.
type Once struct {
	running lock
	done    atomic.Bool
}

var onceClass = &class{name: "Once"}

// Do calls fn if this is the first Do, and otherwise waits for that call to end. A
// call that panics counts as done.
func (o *Once) Do(fn func()) {
	if !o.done.Load() {
		o.doSlowly(fn)
	}
}

func (o *Once) doSlowly(fn func()) {
	o.running.lock(onceClass)
	defer o.running.unlock()
	if !o.done.Load() {
		defer o.done.Store(true)
		fn()
	}
}
