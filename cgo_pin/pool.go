package cgopin

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/internal/shard"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/park"
)

// ErrClosed is the error of a call to a Pool that is closed, or to OnMain after Main
// has returned.
var ErrClosed = errors.New("cgopin: closed")

// A Pool is a bounded set of OS threads for native calls that block. The caller
// unmounts while it waits, so a million threads can queue for a few. A Pool of one
// suits a library that must always be called from the same thread.
type Pool struct {
	mu          shard.Mutex
	first, last *call
	idle        []chan struct{}
	unstarted   int // workers
	closed      bool
	workers     sync.WaitGroup
	inside      sync.Map // the *thread.Thread of each worker
}

type call struct {
	fn     func()
	caller *thread.Thread
	next   *call
	state  atomic.Uint32

	returned bool
	panicked any
}

// The states of a call.
const (
	queued = iota
	begun
	over
	withdrawn
)

// NewPool returns a pool of at most that many OS threads, which start when needed.
func NewPool(threads int) *Pool {
	if threads < 1 {
		panic("cgopin: a Pool needs at least one thread")
	}
	return &Pool{unstarted: threads}
}

// Call runs fn on one of p's threads, and waits for it. A panic or runtime.Goexit in
// fn goes on in the caller. An interrupt withdraws a call that has not begun, with
// weft.ErrInterrupted; one that has is waited for.
func (p *Pool) Call(fn func()) error { return p.call(fn, park.Wait{Interruptible: true}) }

// CallContext is Call that ignores interrupts, and withdraws the call if ctx ends.
func (p *Pool) CallContext(ctx context.Context, fn func()) error {
	return p.call(fn, park.Wait{Context: ctx})
}

func (p *Pool) call(fn func(), w park.Wait) error {
	me := thread.Current()
	if _, isWorker := p.inside.Load(me); isWorker {
		fn() // queueing behind itself would deadlock
		return nil
	}
	if err := w.Check(me); err != nil {
		return err
	}
	c := &call{fn: fn, caller: me}
	if !p.enqueue(c) {
		return ErrClosed
	}
	isOver := func() bool { return c.state.Load() == over }
	if err := w.Until(me, isOver); err != nil {
		if c.state.CompareAndSwap(queued, withdrawn) {
			return err
		}
		new(park.Wait).Until(me, isOver)
		if err == park.ErrInterrupted {
			me.Signal(thread.Interrupt)
		}
	}
	if c.panicked != nil {
		panic(c.panicked)
	}
	if !c.returned {
		runtime.Goexit()
	}
	return nil
}

func (p *Pool) enqueue(c *call) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return false
	}
	if p.first == nil {
		p.first = c
	} else {
		p.last.next = c
	}
	p.last = c
	if last := len(p.idle) - 1; last >= 0 {
		p.idle[last] <- struct{}{}
		p.idle = p.idle[:last]
	} else if p.unstarted > 0 {
		p.unstarted--
		p.startWorker()
	}
	return true
}

func (p *Pool) startWorker() {
	p.workers.Add(1)
	go func() {
		defer p.workers.Done()
		runtime.LockOSThread() // for good: native code may have left state on the thread
		p.work(p.startWorker)
	}()
}

// work runs calls on the calling goroutine until p is closed and empty. If a call
// ends that goroutine instead, it calls replace.
func (p *Pool) work(replace func()) {
	me := thread.Current()
	p.inside.Store(me, nil)
	finished := false
	defer func() {
		if p.inside.Delete(me); !finished {
			replace()
		}
	}()
	wake := make(chan struct{}, 1)
	for c := p.take(wake); c != nil; c = p.take(wake) {
		if c.state.CompareAndSwap(queued, begun) {
			c.run()
		}
	}
	finished = true
}

// take waits for a call. It returns nil once p is closed and empty.
func (p *Pool) take(wake chan struct{}) *call {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.first == nil {
		if p.closed {
			return nil
		}
		p.idle = append(p.idle, wake)
		p.mu.Unlock()
		<-wake
		p.mu.Lock()
	}
	c := p.first
	if p.first, c.next = c.next, nil; p.first == nil {
		p.last = nil
	}
	return c
}

func (c *call) run() {
	defer func() {
		c.panicked = recover()
		c.state.Store(over)
		c.caller.Signal(thread.Wakeup)
	}()
	c.fn()
	c.returned = true
}

// Close refuses further calls, waits for those already made, and ends p's threads.
// It panics inside one of those calls.
func (p *Pool) Close() {
	if _, isWorker := p.inside.Load(thread.Current()); isWorker {
		panic("cgopin: Close inside a call of the same Pool")
	}
	p.shut()
	p.workers.Wait()
}

func (p *Pool) shut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for _, wake := range p.idle {
		wake <- struct{}{}
	}
	p.idle = nil
}
