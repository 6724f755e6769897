package task

import (
	"sync/atomic"

	"github.com/weft/weft/internal/shard"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/park"
)

// A limiter holds a scope's slots. A subtask that finds none free waits as an
// unstarted thread. One that finishes starts the next before it ends, so Join, which
// knows only of started threads, cannot return early.
type limiter struct {
	mu    shard.Mutex
	free  int
	queue []waiting
	// owners is the queued subtask whose start the owner is waiting for.
	owners atomic.Pointer[member]
}

type waiting struct {
	member  *member
	subtask AnySubtask
}

func (s *Scope) forkLimited(me *thread.Thread, w waiting) {
	l, owner := s.limiter, me == s.group.container.Owner
	l.mu.Lock()
	if l.free > 0 {
		l.free--
		l.mu.Unlock()
		if !s.start(w.member, w.subtask) {
			s.passSlot()
		}
		return
	}
	l.queue = append(l.queue, w)
	if owner {
		l.owners.Store(w.member)
	}
	l.mu.Unlock()
	if !owner {
		return
	}
	wait := park.Wait{Interruptible: true}
	if err := wait.Until(me, func() bool { return l.owners.Load() == nil || s.verdict.Load() != nil }); err != nil && !s.Canceled() {
		s.cancel(&verdict{cause: err})
	}
}

// passSlot gives the caller's slot to the first waiting subtask that can start.
func (s *Scope) passSlot() {
	l := s.limiter
	for started := false; !started; {
		l.mu.Lock()
		if len(l.queue) == 0 || s.verdict.Load() != nil {
			l.free++
			l.queue = nil
			l.mu.Unlock()
			return
		}
		next := l.queue[0]
		if l.queue[0] = (waiting{}); len(l.queue) == 1 {
			l.queue = l.queue[:0] // keeps its array for the owner's next fork
		} else {
			l.queue = l.queue[1:]
		}
		l.mu.Unlock()
		started = s.start(next.member, next.subtask)
		if l.owners.CompareAndSwap(next.member, nil) {
			s.group.container.Owner.Signal(thread.Wakeup)
		}
	}
}
