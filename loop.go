package weft

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/weft/weft/internal/shard"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/internal/waitq"
	"github.com/weft/weft/park"
)

// A Loop is a Scheduler whose threads run only inside its Run method, one at a time,
// for a game or a GUI to call from its main loop. So they share its state with no
// locks. On the assembly engine they also run on the caller's OS thread; for a call
// that must do so on every engine, see [Loop.Call]. The zero Loop is ready to use.
type Loop struct {
	// Wake, if set, is called when there is work for Run after a time with none, from
	// any goroutine. It must not block. A GUI posts itself an event there.
	Wake func()

	running atomic.Bool

	mu     shard.Mutex
	ready  fifo
	woken  bool // Wake has been called, or Run is in progress
	frames waitq.Queue[struct{}]
}

// Execute implements Scheduler.
func (l *Loop) Execute(r Runnable) error {
	l.mu.Lock()
	l.ready.push(r)
	wake := !l.woken
	l.woken = true
	l.mu.Unlock()
	if wake && l.Wake != nil {
		l.Wake()
	}
	return nil
}

// Run begins a frame, and runs the threads that are ready, in FIFO order, until none
// is or the budget is spent. It reports whether any is left, and then Wake is not
// called for those. A thread is never cut short, and at least one is run. Run must not
// be called from a virtual thread, or from two goroutines at once.
func (l *Loop) Run(budget time.Duration) (more bool) {
	if thread.Current().Home().Virtual {
		panic("weft: Loop.Run called on a virtual thread")
	}
	if l.running.Swap(true) {
		panic("weft: Loop.Run called while another call is in progress")
	}
	defer l.running.Store(false)
	began := time.Now()
	l.mu.Lock()
	l.woken = true
	waiting := l.frames.TakeAll()
	l.mu.Unlock()
	waiting.Wake(waitq.Woken)
	for spent := false; ; spent = time.Since(began) >= budget {
		var r Runnable
		l.mu.Lock()
		if more = l.ready.count > 0; !spent {
			r = l.ready.pop()
		}
		l.woken = more || r != nil
		l.mu.Unlock()
		if r == nil {
			return more
		}
		r.Run()
	}
}

// NextFrame waits until Run is next called, or returns [ErrInterrupted].
func (l *Loop) NextFrame() error { return l.nextFrame(waitq.Interruptibly) }

// NextFrameContext is NextFrame that ignores interrupts, and gives up when ctx ends.
func (l *Loop) NextFrameContext(ctx context.Context) error {
	return l.nextFrame(&park.Wait{Context: ctx})
}

func (l *Loop) nextFrame(limit *park.Wait) error {
	w := &waitq.Waiter[struct{}]{Thread: thread.Current()}
	l.mu.Lock()
	l.frames.Push(w)
	l.mu.Unlock()
	return l.frames.Wait(&l.mu, w, limit, nil)
}

// Call has Run's own goroutine call fn, in its turn among the threads, and waits for
// that. A panic in fn goes on in Call's caller. fn must not wait for l's threads, and
// Run's goroutine must not use Call.
func (l *Loop) Call(fn func()) {
	c := &call{fn: fn}
	c.waiter.Thread = thread.Current()
	l.Execute(c)
	c.waiter.Await(waitq.Forever, nil)
	if c.panicked != nil {
		panic(c.panicked)
	}
}

type call struct {
	fn       func()
	panicked any
	waiter   waitq.Waiter[struct{}]
}

func (c *call) Thread() *Thread { return (*Thread)(c.waiter.Thread) }

func (c *call) Run() {
	defer func() {
		c.panicked = recover()
		c.waiter.Wake(waitq.Woken)
	}()
	c.fn()
}

// String names the carrier of l's threads.
func (l *Loop) String() string { return "loop" }
