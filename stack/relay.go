package stack

import (
	"sync/atomic"

	"github.com/weft/weft/internal/goruntime"
)

// Relay lets the caller, a thread on h that was started by Resume, pass its turn to
// the thread next, without going back to their parent. It claims next and returns the
// goroutine to switch to, on which h's Unmount must be called. It returns 0 if next is
// not ready for that, and needs a Resume.
func (h *Host) Relay(next *Stack) goruntime.G {
	if !h.pooled || !atomic.CompareAndSwapUint32(&next.handle.State, suspended, running) {
		return 0
	}
	to := next.handle.Context
	to.Parent, to.Ties = h.context.Parent, h.context.Ties
	return to.G
}
