package park

import (
	"context"

	"github.com/weft/weft/internal/thread"
)

// A StandingWatch has a thread sent a Wakeup when a context ends. Unlike a Wait's it
// can be left in place, which spares a loop the cost of registering on each lap.
// Its zero value watches nothing.
type StandingWatch struct {
	thread  *thread.Thread
	done    <-chan struct{}
	watcher *watcher
}

// Set makes s watch ctx for t, the caller, which must check ctx afterwards.
func (s *StandingWatch) Set(t *thread.Thread, ctx context.Context) {
	if done := ctx.Done(); s.thread != t || s.done != done {
		s.Clear()
		*s = StandingWatch{t, done, watch(ctx, t)}
	}
}

// Clear makes s watch nothing.
func (s *StandingWatch) Clear() {
	if s.watcher != nil {
		s.watcher.leave()
	}
	*s = StandingWatch{}
}
