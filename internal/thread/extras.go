package thread

import (
	"container/list"
	"sync/atomic"
	"unsafe"

	"github.com/weft/weft/internal/shard"
)

// Extras is what most threads never need.
type Extras struct {
	// These are set before the thread starts.
	Name       string
	OnPanic    PanicHandler
	StackLimit uintptr
	Simulated  *Simulated
	task       atomic.Pointer[Task] // if a factory made the thread for one

	// Attachment is for the thread's scheduler.
	Attachment atomic.Pointer[any]

	// These are the thread's own.
	Submission Submission
	wake       chan struct{}
	timedWaits uint8                     // in block
	bindings   *Bindings                 // nil for those of its own Task's container
	rebindings int32                     // calls of Bind in progress
	InJoiner   int32                     // calls of a scope's joiner in progress
	openScope  atomic.Pointer[Container] // read by anyone
	Locals     Locals
	Heritable  Locals // shared with other threads, so replaced and never changed

	taskBegan   atomic.Bool
	taskSkipped bool // see Task.Skipped

	err error // set before the thread ends

	mu      shard.Mutex
	joiners list.List // of *Thread
	done    chan struct{}
}

// Locals holds thread locals: a *T for each *weft.ThreadLocal[T].
type Locals map[unsafe.Pointer]any

// A Submission is a call of a custom scheduler's Execute that is in progress.
type Submission struct {
	Thread   *Thread
	DeferRun bool // an inline Run of Thread is only to set Deferred
	Deferred bool
}

// Extras returns t's extras, making them if need be.
func (t *Thread) Extras() *Extras {
	if x := t.extras.Load(); x != nil {
		return x
	}
	t.extras.CompareAndSwap(nil, new(Extras))
	return t.extras.Load()
}

// ExtrasIfAny returns t's extras, or nil.
func (t *Thread) ExtrasIfAny() *Extras { return t.extras.Load() }

// windUp runs on t, just before it ends.
func (x *Extras) windUp(t *Thread) {
	if k := x.task.Load(); k != nil {
		k.runOnce(true)
	}
	t.CloseScopes(func(*Container) bool { return true })
	t.liftLimit()
	x.bindings, x.Locals, x.Heritable = nil, nil, nil
}

// InheritLocals gives the new thread t the inheritable locals of the caller,
// creator, which may be nil.
func (t *Thread) InheritLocals(creator *Thread) {
	if creator != nil {
		if x := creator.extras.Load(); x != nil && x.Heritable != nil {
			t.inherit(x)
		}
	}
}

func (t *Thread) inherit(from *Extras) { t.Extras().Heritable = from.Heritable }
