// Package locks is what diagnostics can learn of package wsync's locks.
//
// A thread that is trying to take a lock has a thread.Blocker whose Resource is a
// [Lock]. The Resource of any other wait, one for a notify included, is not.
package locks

import (
	"sync/atomic"
	"time"

	"github.com/weft/weft/internal/thread"
)

// A Lock stands for a mutex or a monitor. Two are equal if they stand for the same
// one. Its Holder is nil while it is free, or held only by readers.
type Lock interface {
	thread.Resource
	IsLock()
}

// A Contention is a wait for a lock that put the waiter to sleep.
type Contention struct {
	Lock   Lock
	Waiter *thread.Thread
	Holder *thread.Thread // when the wait began, if known
	Waited time.Duration  // on the waiter's clock
}

// OnContention, while it is set, is called by each waiter as its wait ends. The
// waiter may hold the lock, so the function must be quick and take none of wsync's.
var OnContention atomic.Pointer[func(Contention)]
