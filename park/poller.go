package park

import (
	"fmt"
	"sync"

	"github.com/weft/weft/internal/config"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/stack"
)

// The kinds of poller, as the setting names them.
const (
	kindRing  = "io_uring"
	kindEpoll = "epoll"
	kindGo    = "go"
)

// PollerKind returns "io_uring", "epoll" or "go". It panics if the settings ask the
// assembly engine for io_uring, and the kernel refuses.
var PollerKind = sync.OnceValue(func() string {
	want := config.Get().Poller
	if stack.Fallback() != nil {
		return kindGo
	}
	if want == kindGo || want == kindEpoll {
		return want
	}
	err := ProbeRing()
	if err == nil {
		return kindRing
	}
	if want == kindRing {
		panic(fmt.Errorf("weft: poller=io_uring is set, but io_uring is unavailable: %w", err))
	}
	return kindEpoll
})

// A PollingDriver is a thread.Driver whose carriers each drive a [Poller]. Its
// Ready runs no user's code, and it replaces a carrier that blocks.
type PollingDriver interface {
	// Poller returns that of the caller's carrier, or nil.
	Poller() *Poller
}

// A Waker is given the threads whose I/O is ready. It must not block.
type Waker interface{ Wake(*thread.Thread) }

// Signaller is the Waker for those who are not carriers.
type Signaller struct{}

// Wake implements Waker.
func (Signaller) Wake(t *thread.Thread) {
	if hasCustomScheduler(t) {
		go t.Signal(thread.Wakeup) // it may run t inline, and hold up everyone's I/O
	} else {
		t.Signal(thread.Wakeup)
	}
}

func isGoroutine(t *thread.Thread) bool { return !t.Home().Virtual || t.Home() == thread.Portable }

func hasCustomScheduler(t *thread.Thread) bool {
	_, polls := t.Home().Driver.(PollingDriver)
	return !polls && !isGoroutine(t)
}
