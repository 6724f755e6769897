package park

import (
	"github.com/weft/weft/internal/config"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/stack"
)

// mostStrays is how many waits in a row may be made away from a descriptor's epoll
// set before it moves, which costs two system calls.
const mostStrays = 8

// mostRingWaits is when a connection moves from the ring to epoll, unless the settings
// ask for io_uring. A ring costs nothing to join or leave, but more for each wait.
const mostRingWaits = 4

// A registration says which pollers know of an FD. It is guarded by the FD's mu.
type registration struct {
	set        *epoll         // the one that it is in, if any
	rings      [2]*ringPoller // those that have a poll for it, by direction
	generation uint32
	strays     uint8
	ringWaits  uint8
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

// localPoller returns the poller of the carrier that the caller, t, is on, or nil.
func localPoller(t *thread.Thread) *Poller {
	if d, ok := t.Home().Driver.(PollingDriver); ok && PollerKind() != kindGo {
		return d.Poller()
	}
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
	if p.ring != nil && d.suitsRing() && p.ring.poll(d, dir) {
		d.rings[dir], d.ringWaits = p.ring, min(d.ringWaits+1, mostRingWaits)
		return nil
	}
	err := p.epoll.add(d)
	if err == nil {
		d.set = p.epoll
	}
	return err
}

// suitsRing reports whether d's next wait should be a poll on a ring. A port's is
// not: a ring lets go of a file a moment after its poll is cancelled, which is too
// late for whoever closes a port and binds it again.
func (d *FD) suitsRing() bool {
	return (d.class == TCP || d.class == Stream) && !d.irregular &&
		(d.ringWaits < mostRingWaits || config.Get().Poller == kindRing)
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
