package stack

import (
	"slices"
	"sync/atomic"

	"github.com/weft/weft/arch"
	"github.com/weft/weft/internal/shard"
)

// Residence is generational. Each processor remembers the hosts that it lent most
// recently, its nursery, and takes the oldest back when it needs one: that stack is
// still in the cache, and most stacks that have not run since will not run soon. A
// stack that keeps being thawed has proved that wrong, and gets a new host, up to a limit.
// The sweeper takes those back when they fall idle.
const (
	nurserySize = 128
)

// idleKept is how many idle hosts of each sort a processor keeps to itself. Mapped
// ones are too few to hoard.
var idleKept = [2]int{32, 8}

// A host's vacancy is running while someone owns the host, moving while its last
// occupant leaves, and suspended while it is idle. Whoever moves it from suspended
// owns the host. Lists and Host.lastVacated are only hints of where to try, so
// reusing the same host again and again takes no lock. The sweeper finds any idle
// host that no hint leads to.

func (h *Host) idle() bool { return atomic.LoadUint32(&h.vacancy.State) == suspended }

func (h *Host) claimIdle() bool {
	return h.idle() && atomic.CompareAndSwapUint32(&h.vacancy.State, suspended, running)
}

// idleHosts holds Go-managed and mapped hosts, newest last.
type idleHosts [2][]*Host

func sort(mapped bool) int {
	if mapped {
		return 1
	}
	return 0
}

type depot struct {
	idle    idleHosts
	nursery *[nurserySize]*Host
	lent    uint
}

var (
	depots shard.Set[depot]
	// overflow holds the idle hosts that depots have no room for.
	overflow struct {
		shard.Mutex
		idle  idleHosts
		count [2]uint32 // at least the lists' lengths
	}
)

// A need describes the host that a stack wants.
type need struct {
	by       *Host // see Mount
	mapped   bool
	restless bool // see image.restless
}

// restless reports whether a stack that is being thawed would do better on a host of
// its own: it keeps being thawed soon after it is frozen.
func (z *image) restless() bool { return z.quickThaws() > 1 }

func (n need) likesMapping() bool { return (n.by != nil || n.mapped) && mappingsUsable() }

func acquire(n need) *Host {
	var h *Host
	if n.by != nil && !n.mapped {
		h = n.by.lastVacated
	}
	if h == nil || h.mapping != nil && !mappingsUsable() || !h.claimIdle() {
		h = acquireSlowly(n)
	}
	h.idleSweeps = 0
	return h
}

func acquireSlowly(n need) *Host {
	d := depots.Lock()
	var h, oldest *Host
	if n.likesMapping() {
		h = d.Value.idle.pop(true)
	}
	if h == nil && !n.mapped {
		h = d.Value.idle.pop(false)
	}
	if h == nil {
		oldest = d.Value.passOldest(n)
		d.Unlock()
		if h = obtain(n, oldest); n.by == nil || h == oldest {
			return h
		}
		d = depots.Lock()
	}
	if n.by != nil {
		d.Value.lend(h, oldest)
	}
	d.Unlock()
	return h
}

// passOldest returns the oldest host in the nursery, if n may evict it and the
// nursery is full, and makes it the newest.
func (d *depot) passOldest(n need) *Host {
	if n.by == nil || d.nursery == nil || d.nursery[d.lent%nurserySize] == nil || !shouldEvict(n.restless) {
		return nil
	}
	d.lent++
	return d.nursery[(d.lent-1)%nurserySize]
}

// lend notes h in the nursery, in place of passed, which was not evicted after all,
// or else of the oldest there.
func (d *depot) lend(h, passed *Host) {
	if d.nursery == nil {
		d.nursery = new([nurserySize]*Host)
	}
	if newest := &d.nursery[(d.lent-1)%nurserySize]; *newest == h || passed != nil && *newest == passed {
		*newest = h
		return
	}
	d.nursery[d.lent%nurserySize] = h
	d.lent++
}

// pop claims the newest idle host, and drops the hints that have gone stale.
func (idle *idleHosts) pop(mapped bool) *Host {
	list := &idle[sort(mapped)]
	for i := len(*list) - 1; i >= 0; i-- {
		h := (*list)[i]
		if atomic.LoadUint32(&h.vacancy.State) == moving {
			continue
		}
		*list = slices.Delete(*list, i, i+1)
		if h.listed = false; h.claimIdle() {
			return h
		}
	}
	return nil
}

// obtain finds a host when the caller's depot has none. oldest is its nursery's.
func obtain(n need, oldest *Host) *Host {
	if n.likesMapping() {
		if h := fromOverflow(true); h != nil {
			return h
		}
		if m := newMapping(n.mapped); m != nil {
			return newHost(m)
		}
	}
	if h := fromOverflow(false); h != nil {
		return h
	}
	if oldest != nil && oldest.evict() {
		return oldest
	}
	return newHost(nil)
}

func fromOverflow(mapped bool) *Host {
	which := sort(mapped)
	if atomic.LoadUint32(&overflow.count[which]) == 0 {
		return nil
	}
	overflow.Lock()
	h := overflow.idle.pop(mapped)
	arch.StoreRelease(&overflow.count[which], uint32(len(overflow.idle[which])))
	overflow.Unlock()
	return h
}

// evict freezes the stack that is suspended on h, and reports whether the caller
// now owns h.
func (h *Host) evict() bool {
	s, found := h.takeOccupant()
	if s == nil {
		return false
	}
	if (h.mapping == nil || mappingsUsable()) && mayEvict(h.used()) && s.freeze(found) {
		return true
	}
	s.publish(found)
	return false
}

// takeOccupant moves the stack that is suspended on h, if any, to moving, and
// returns it with the state that it had.
func (h *Host) takeOccupant() (*Stack, uint32) {
	handle := h.occupant()
	if handle == &h.vacancy {
		return nil, 0
	}
	s := stackOf(handle)
	found := s.state()
	if resting := found &^ held; resting != suspended && resting != stale || !atomic.CompareAndSwapUint32(&handle.State, found, moving) {
		return nil, 0
	}
	if s.host() != h { // it has moved since we looked
		s.publish(found)
		return nil, 0
	}
	return s, found
}

func (h *Host) used() uintptr { return h.top() - h.context.G.Registers().SP }

// release makes h, which the caller owns and nothing is running on, idle.
func (h *Host) release() {
	arch.StoreRelease(&h.vacancy.State, moving)
	h.list()
	arch.StoreRelease(&h.vacancy.State, suspended)
}

func (h *Host) list() {
	if h.listed {
		return
	}
	h.listed = true
	which := sort(h.mapping != nil)
	d := depots.Lock()
	list := &d.Value.idle[which]
	room := len(*list) < idleKept[which]
	if room {
		*list = append(*list, h)
	}
	d.Unlock()
	if !room {
		overflow.Lock()
		overflow.idle[which] = append(overflow.idle[which], h)
		arch.StoreRelease(&overflow.count[which], uint32(len(overflow.idle[which])))
		overflow.Unlock()
	}
}

// takeIdle claims the idle hosts that wanted reports true of.
func takeIdle(wanted func(*Host) bool) (taken []*Host) {
	for h := range hosts.roster.All() {
		if h.idle() && wanted(h) && h.claimIdle() {
			taken = append(taken, h)
		}
	}
	if len(taken) == 0 {
		return nil
	}
	for d := range depots.All() {
		d.Lock()
		d.Value.idle.prune()
		d.Unlock()
	}
	overflow.Lock()
	defer overflow.Unlock()
	overflow.idle.prune()
	return taken
}

// prune drops the hints that lead to hosts that are owned.
func (idle *idleHosts) prune() {
	for which, list := range idle {
		idle[which] = slices.Clone(slices.DeleteFunc(list, func(h *Host) bool {
			h.listed = atomic.LoadUint32(&h.vacancy.State) != running
			return !h.listed
		}))
	}
}
