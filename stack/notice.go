package stack

import (
	"sync/atomic"

	"github.com/weft/weft/internal/goruntime"
)

// Go's crash reports and dumps list goroutines, and a frozen thread has none. No
// code can run during a crash to say so. So while there are such threads, there is
// one goroutine whose frame says it.
type notice struct {
	threads  int64
	withdraw chan struct{}
}

var noticeWanted atomic.Bool

// AnnounceFrozenThreads turns the notice on. Without it an idle weft has no goroutine.
func AnnounceFrozenThreads() { noticeWanted.Store(true) }

func (n *notice) update() {
	if !noticeWanted.Load() {
		return
	}
	threads := CurrentUsage().FrozenThreads
	if threads == n.threads {
		return
	}
	if n.threads > 0 {
		close(n.withdraw)
	}
	if n.threads = threads; threads > 0 {
		n.withdraw = make(chan struct{})
		goruntime.Unattached(func() { go frozenThreadsAreNotListedHere(threads, n.withdraw) })
	}
}

// It returns count to keep that live, so that a traceback prints it.
//
//go:noinline
func frozenThreadsAreNotListedHere(count int64, withdraw <-chan struct{}) int64 {
	<-withdraw
	return count
}
