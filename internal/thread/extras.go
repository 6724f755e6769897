package thread

import (
	"container/list"

	"github.com/weft/weft/internal/shard"
)

// Extras is what most threads never need.
type Extras struct {
	// These are set before the thread starts.
	Name       string
	OnPanic    PanicHandler
	StackLimit uintptr

	// These are the thread's own.
	Submission Submission
	wake       chan struct{}

	err error // set before the thread ends

	mu      shard.Mutex
	joiners list.List // of *Thread
	done    chan struct{}
}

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
func (x *Extras) windUp(t *Thread) { t.liftLimit() }
