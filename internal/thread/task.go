package thread

import (
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"unsafe"

	"github.com/weft/weft/arch"
)

// More bits of a thread's status.
const (
	canceled = 1 << 29 // its interrupt flag can no longer be cleared
	inTask   = 1 << 30 // it is the first field of a Task
)

// A Container is a scope or an executor: a node in the tree that threads belong to.
// Its fields are fixed before any thread can be seen in it.
type Container struct {
	Name string
	// Owner opened the scope. An executor has none.
	Owner *Thread
	// Parent is the innermost scope that Owner had open, or else Owner's container.
	Parent *Container
	// Bindings are the scoped values that its threads inherit.
	Bindings *Bindings
	// Scope is nil for an executor.
	Scope interface {
		// ForceClose cancels the scope and waits for its threads, on its owner.
		ForceClose()
	}
}

// String returns "scope" or "executor", and any name.
func (c *Container) String() string {
	kind := "scope"
	if c.Scope == nil {
		kind = "executor"
	}
	if c.Name == "" {
		return kind
	}
	return kind + " " + c.Name
}

// A Task is a thread and its place in a container, in one allocation. So a thread
// that is not a task pays nothing for containers.
type Task struct {
	own       Thread // first, so that the two convert; unused if a factory made the thread
	Thread    *Thread
	Container *Container
	Job       Job
}

// A Job is what a task does.
type Job interface {
	Run()
	// Entry returns the address of the user's function.
	Entry() uintptr
}

// UseOwnThread makes k's thread the one inside it, which the caller must Init with
// the body RunJob.
func (k *Task) UseOwnThread() {
	k.own.status = inTask
	k.Thread = &k.own
}

// RunJob is the body of a task's own thread.
func RunJob() { (*Task)(unsafe.Pointer(Current())).Job.Run() }

// UseThread makes the unstarted t k's thread.
func (k *Task) UseThread(t *Thread) {
	k.Thread = t
	x := t.Extras()
	x.bindings = k.Container.Bindings
	x.task.Store(k)
}

// RunOnce is the function to give a factory.
func (k *Task) RunOnce() { k.runOnce(false) }

func (k *Task) runOnce(skip bool) {
	if x := k.Thread.Extras(); !x.taskBegan.Swap(true) {
		x.taskSkipped = skip
		k.Job.Run()
	}
}

// Skipped reports, to k's Job, that it is being run only to fail, because a factory's
// thread is ending without having run it.
func (k *Task) Skipped() bool { return k.Foreign() && k.Thread.extras.Load().taskSkipped }

// Foreign reports whether k's thread came from UseThread.
func (k *Task) Foreign() bool { return k.Thread != &k.own }

// Task returns the task that t runs, or nil. Anyone may call it.
func (t *Thread) Task() *Task {
	if atomic.LoadUint32(&t.status)&inTask != 0 {
		return (*Task)(unsafe.Pointer(t))
	}
	if x := t.extras.Load(); x != nil {
		return x.task.Load()
	}
	return nil
}

// Container returns the scope or executor that started t, or nil. Anyone may call it.
func (t *Thread) Container() *Container {
	if k := t.Task(); k != nil {
		return k.Container
	}
	return nil
}

// Interrupt interrupts k's thread, which is started or about to be. If forGood is
// set, the flag stays set whatever the thread does.
func (k *Task) Interrupt(forGood bool) {
	t := k.Thread
	for t.load()&started == 0 { // Start may be writing the status with a plain store
		runtime.Gosched()
	}
	if forGood {
		atomic.OrUint32(&t.status, canceled)
	}
	t.Signal(Interrupt)
}

// WakeJoiners has those who wait for t recheck their conditions, though it has not ended.
func (t *Thread) WakeJoiners() {
	if joiner := t.joiner.Load(); joiner != nil {
		joiner.Signal(Wakeup)
	}
	x := t.extras.Load()
	if x == nil {
		return
	}
	var others []*Thread
	x.mu.Lock()
	for e := x.joiners.Front(); e != nil; e = e.Next() {
		others = append(others, e.Value.(*Thread))
	}
	x.mu.Unlock()
	for _, joiner := range others {
		joiner.Signal(Wakeup)
	}
}

// OpenScope returns the innermost scope that t has open, or nil. Anyone may call it.
func (t *Thread) OpenScope() *Container {
	if x := t.extras.Load(); x != nil {
		return x.openScope.Load()
	}
	return nil
}

// EnterScope makes c the innermost scope of the caller, t.
func (t *Thread) EnterScope(c *Container) {
	x := t.Extras()
	c.Owner, c.Bindings = t, t.Bindings()
	if c.Parent = x.openScope.Load(); c.Parent == nil {
		c.Parent = t.Container()
	}
	x.openScope.Swap(c) // a full fence: the caller goes on to check for a cancellation that missed c
}

// LeaveScope undoes the last EnterScope of the caller, t.
func (t *Thread) LeaveScope() {
	x := t.extras.Load()
	outer := x.openScope.Load().Parent
	if outer != nil && outer.Owner != t {
		outer = nil
	}
	arch.StoreReleasePointer(&x.openScope, outer)
}

// CloseScopes closes the open scopes of the caller, t, newest first, for as long as
// stray reports true of them. It reports whether there were any.
func (t *Thread) CloseScopes(stray func(*Container) bool) (closed bool) {
	for c := t.OpenScope(); c != nil && stray(c); c = t.OpenScope() {
		c.Scope.ForceClose()
		closed = true
	}
	return closed
}

// ErrStructure is what the panics of Violation match.
var ErrStructure = errors.New("weft: structure violation")

// Violation panics because scopes and bindings are not nested properly.
func Violation(what string) { panic(fmt.Errorf("%w: %s", ErrStructure, what)) }
