package wsync

import (
	"context"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/goruntime"
	"github.com/weft/weft/internal/homes"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/internal/waitq"
	"github.com/weft/weft/stack"
)

// A WaitGroup is a drop-in for sync.WaitGroup, whose Go starts a virtual thread.
type WaitGroup struct{ count countdown }

// Add adds delta to the count, and panics if that would make it negative.
func (wg *WaitGroup) Add(delta int) {
	if s := wg.count.state.Add(2 * int64(delta)); s < 0 || s == awaited {
		wg.addSlowly(s, delta)
	}
}

func (wg *WaitGroup) addSlowly(state int64, delta int) {
	if state < 0 {
		wg.count.state.Add(-2 * int64(delta))
	}
	wg.count.reachedZero()
	if state < 0 {
		panic("wsync: negative WaitGroup counter")
	}
}

// Done takes one from the count.
func (wg *WaitGroup) Done() { wg.Add(-1) }

// Wait waits until the count is zero.
func (wg *WaitGroup) Wait() { awaitZero(wg, &wg.count, waitq.Forever) }

// WaitContext is Wait that gives up when ctx ends.
func (wg *WaitGroup) WaitContext(ctx context.Context) error {
	return awaitZero(wg, &wg.count, during(ctx))
}

// Go starts a virtual thread that runs fn, and counts it until fn ends. It panics if
// the caller's custom scheduler refuses the thread.
func (wg *WaitGroup) Go(fn func()) {
	if fn == nil {
		panic("wsync: WaitGroup.Go needs a function")
	}
	here, m := stack.Here(), &member{group: wg, fn: fn}
	m.task.Container, m.task.Job = members, m
	m.task.UseOwnThread()
	t := m.task.Thread
	t.Init(homes.Inherited(here), thread.RunJob)
	t.InheritLocals(thread.Enclosing(here))
	wg.Add(1)
	if err := t.Start(here); err != nil {
		wg.Done()
		panic("wsync: WaitGroup.Go: the scheduler refused the thread: " + err.Error())
	}
}

// A member is a thread that Go started. As a task it is known by its own function,
// and not by a wrapper: the scheduler keeps a record of which functions block.
type member struct {
	task  thread.Task
	group *WaitGroup
	fn    func()
}

var members = &thread.Container{Name: "wsync.WaitGroup"}

func (m *member) Entry() uintptr { return goruntime.CodeOf(m.fn) }

func (m *member) Run() {
	returned := false
	defer func() {
		if returned {
			m.group.Done()
		} else {
			m.doneAfterEnd()
		}
	}()
	m.fn()
	returned = true
}

// doneAfterEnd counts m until its thread has ended. If its panic is going to crash
// the process, Wait must not return and let main exit first.
func (m *member) doneAfterEnd() {
	joiner := weft.Virtual().Unstarted(func() {
		(*weft.Thread)(m.task.Thread).JoinContext(context.Background())
		m.group.Done()
	})
	if joiner.Start() != nil {
		m.group.Done()
	}
}
