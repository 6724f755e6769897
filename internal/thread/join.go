package thread

import (
	"container/list"

	"github.com/weft/weft/arch"
)

// A Joining is a thread's request to be woken when another ends.
type Joining struct {
	target *Thread
	entry  *list.Element // nil for the first joiner
}

// AddJoiner has joiner sent a Wakeup when t ends. The joiner must check Ended
// afterwards, and call Leave when it stops waiting.
func (t *Thread) AddJoiner(joiner *Thread) Joining {
	if t.joiner.CompareAndSwap(nil, joiner) {
		return Joining{target: t}
	}
	x := t.Extras()
	x.mu.Lock()
	defer x.mu.Unlock()
	return Joining{t, x.joiners.PushBack(joiner)}
}

// Leave withdraws the request.
func (j Joining) Leave() {
	if j.entry == nil {
		arch.StoreReleasePointer(&j.target.joiner, nil)
		return
	}
	x := j.target.extras.Load()
	x.mu.Lock()
	defer x.mu.Unlock()
	x.joiners.Remove(j.entry)
}

// Done returns a channel that is closed when t ends.
func (t *Thread) Done() <-chan struct{} {
	x := t.Extras()
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.done == nil {
		x.done = make(chan struct{})
	}
	if t.Ended() {
		x.closeDone()
	}
	return x.done
}

func (x *Extras) closeDone() {
	select {
	case <-x.done:
	default:
		close(x.done)
	}
}

func (x *Extras) releaseJoiners() {
	for {
		x.mu.Lock()
		if x.done != nil {
			x.closeDone()
		}
		first := x.joiners.Front()
		if first == nil {
			x.mu.Unlock()
			return
		}
		joiner := x.joiners.Remove(first).(*Thread)
		x.mu.Unlock()
		joiner.Signal(Wakeup)
	}
}

// Holder makes a thread the Resource of those who join it.
func (t *Thread) Holder() *Thread { return t }
