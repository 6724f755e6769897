package carrier

import (
	"runtime"
	"time"

	"github.com/weft/weft/arch"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/stack"
)

// Whoever starts threads in a loop would run far ahead of them: they would fall out
// of the cache, and pile up for the collector to mark. So after each stride of starts
// it steps aside until those that are queued have run, or the carrier's turn ends. It
// does not bother behind a crowded queue, which is mostly other threads.
const stride = 128

// longestAside bounds the time slice meanwhile: a new thread may spin until its starter
// goes on, and nobody can steal that.
const longestAside = int64(10 * time.Millisecond)

func worthPacing(queued uint32) bool { return stride/2 <= queued && queued < crowdedQueue }

// A pacer is a thread that has stepped aside.
type pacer struct {
	thread   *thread.Thread
	patience int // dispatches until it resumes
}

// pace is called by the starter, whose host is h.
func (p *Pool) pace(h *stack.Host) {
	c := carrierOf(h.Root())
	if c == nil || c.lost() {
		if worthPacing(p.inbox.size()) {
			p.paceOutsider(h)
		}
		return
	}
	if c.pool != p || !h.Unencumbered() || !c.enter() {
		return
	}
	queued := c.queue.size()
	if c.pacer.thread != nil || !worthPacing(queued) {
		c.exit()
		return
	}
	me, next := c.current.Load(), c.next()
	c.left, c.pacer = h, pacer{me, int(queued)}
	arch.Switch(c.mount(next))
	arrive()
}

// paceOutsider is for a starter that runs as a goroutine. One of p's own threads
// returns to a carrier, where a start costs less than it does through the inbox.
func (p *Pool) paceOutsider(h *stack.Host) {
	if h.Unencumbered() {
		if me := thread.Enclosing(h); me.Home() == &p.home && p.Stats().Queued < crowdedQueue {
			p.returning.Add(1)
			p.Suspend(me, 0)
			p.returning.Add(-1)
			return
		}
		if c := carrierOf(h); c != nil && c.lost() {
			Detach(h) // it may still hold its carrier's thread lock
		}
	}
	runtime.Gosched()
}

// due counts a dispatch, and reports whether it is the pacer's.
func (p *pacer) due() bool {
	p.patience--
	return p.patience < 0
}

// take returns the thread that has stepped aside, if any.
func (p *pacer) take() (t *thread.Thread) {
	t, p.thread = p.thread, nil
	return t
}
