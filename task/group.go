package task

import (
	"errors"
	"runtime"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/homes"
	"github.com/weft/weft/internal/shard"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/park"
	"github.com/weft/weft/stack"
)

// A group is the threads of a scope or an executor.
//
// A thread that ends touches nothing shared: there is no count of those left. Whoever
// waits for them all joins the newest, which is nearly always the last to end, and
// whoever starts one drops those that have ended.
type group struct {
	container thread.Container
	factory   weft.Factory

	// few is the list's first array. It also keeps what every thread reads, above, off
	// the cache line of what every start writes, below.
	few [12]*thread.Task

	mu       shard.Mutex
	sealed   bool // it takes no more
	sweeping bool
	tasks    []*thread.Task // in the order of their start
}

// prepare gives k an unstarted thread, on behalf of the caller, whose host is here.
// It reports false if the factory declines.
func (g *group) prepare(k *thread.Task, here *stack.Host) bool {
	if g.factory != nil {
		t := g.factory(k.RunOnce)
		if t != nil {
			k.UseThread((*thread.Thread)(t))
		}
		return t != nil
	}
	k.UseOwnThread()
	k.Thread.Init(homes.Inherited(here), thread.RunJob)
	k.Thread.InheritLocals(thread.Enclosing(here))
	return true
}

var errSealed = errors.New("sealed")

// start starts k's thread. It returns errSealed, or the scheduler's refusal.
func (g *group) start(k *thread.Task) error {
	g.mu.Lock()
	if g.sealed {
		g.mu.Unlock()
		return errSealed
	}
	if len(g.tasks) == cap(g.tasks) {
		g.makeRoom()
	}
	g.tasks = append(g.tasks, k)
	g.mu.Unlock()
	return k.Thread.Start(stack.Here())
}

// makeRoom leaves at least half the list free, so a start costs constant time.
func (g *group) makeRoom() {
	if g.tasks == nil {
		g.tasks = g.few[:0]
	} else if g.prune(); len(g.tasks) > cap(g.tasks)/2 {
		g.tasks = append(make([]*thread.Task, 0, 4*len(g.tasks)), g.tasks...)
		clear(g.few[:])
	}
	if executor := g.container.Scope == nil; !g.sweeping && (executor || cap(g.tasks) > 256) {
		g.sweepAfterCollection()
	}
}

func (g *group) prune() {
	g.tasks = slices.DeleteFunc(g.tasks, func(k *thread.Task) bool { return k.Thread.Ended() })
}

// sweepAfterCollection keeps a group that has fallen idle from holding on to
// finished tasks and their results.
func (g *group) sweepAfterCollection() {
	g.sweeping = true
	runtime.AddCleanup(new(*byte), (*group).sweep, g)
}

func (g *group) sweep() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.prune(); len(g.tasks) > 0 {
		g.sweepAfterCollection()
	} else {
		g.tasks, g.sweeping = nil, false
	}
}

// seal makes g take no more tasks, and returns those that may not have ended.
func (g *group) seal() []*thread.Task {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.sealed = true
	g.prune()
	return slices.Clone(g.tasks)
}

// newest returns the last thread to start that has not ended. If there is none it
// seals g, and returns nil.
func (g *group) newest() *thread.Thread {
	g.mu.Lock()
	defer g.mu.Unlock()
	for last := len(g.tasks) - 1; last >= 0; last-- {
		if t := g.tasks[last].Thread; !t.Ended() {
			return t
		}
		g.tasks[last], g.tasks = nil, g.tasks[:last]
	}
	g.sealed = true
	return nil
}

// drain has the caller, me, wait until all g's threads have ended, or w gives up.
func (g *group) drain(me *thread.Thread, w *park.Wait) error {
	for t := g.newest(); t != nil; t = g.newest() {
		if err := w.Join(me, t, t.Ended); err != nil {
			return err
		}
	}
	return nil
}
