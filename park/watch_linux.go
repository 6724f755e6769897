package park

import (
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/stack"
)

// mostStrays is how many waits in a row may be made away from a descriptor's epoll
// set before it moves, which costs two system calls.
const mostStrays = 8

// A registration says which pollers know of an FD. It is guarded by the FD's mu.
type registration struct {
	set        *epoll         // the one that it is in, if any
	rings      [2]*ringPoller // those that have a poll for it, by direction
	generation uint32
	strays     uint8
}

func (d *FD) enrol() error {
	if PollerKind() == kindGo {
		return nil
	}
	// Now, so that no wait fails later for lack of descriptors.
	if err := makeCommonPoller(); err != nil {
		return err
	}
	s := slotOf(d.fd)
	d.generation = s.generation.Add(1)
	s.fd.Store(d)
	return nil
}

// waitingPlace returns the poller for a wait by the caller, t, or nil for Go's. A
// goroutine in a synctest bubble can only be woken from inside it.
func waitingPlace(t *thread.Thread) *Poller {
	if p := localPoller(t); p != nil {
		return p
	}
	if !stack.Here().CanHost() {
		return nil
	}
	return common.Load()
}

// watch sees to it that d's side is notified when it becomes ready, by p if that is
// worth while. The caller holds mu.
func (d *FD) watch(p *Poller, dir Direction) error {
	switch {
	case p == nil:
		return d.watchByGo(dir)
	case d.rings[dir] != nil:
		return nil
	case d.set == p.epoll:
		d.strays = 0
		return nil
	case d.set != nil:
		if d.strays < mostStrays || d.sides[1-dir].waiting {
			d.strays = min(d.strays+1, mostStrays)
			return nil
		}
		d.set.remove(d)
		d.set, d.strays = nil, 0
	}
	// A ring lets go of a file a moment after its poll is cancelled. That is too
	// late for whoever closes a port and binds it again.
	if p.ring != nil && (d.class == TCP || d.class == Stream) && !d.irregular && p.ring.poll(d, dir) {
		d.rings[dir] = p.ring
		return nil
	}
	err := p.epoll.add(d)
	if err == nil {
		d.set = p.epoll
	}
	return err
}

// withdraw makes the pollers forget d, which is closed and unused.
func (d *FD) withdraw() {
	if PollerKind() == kindGo {
		return
	}
	slotOf(d.fd).fd.Store(nil)
	d.mu.Lock()
	set, rings := d.set, d.rings
	d.mu.Unlock()
	if set != nil {
		set.remove(d)
	}
	for dir, r := range rings {
		if r != nil {
			r.cancel(d, Direction(dir))
		}
	}
}
