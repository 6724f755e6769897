package stack

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/internal/shard"
)

// Residence is generational. Each processor remembers the hosts that it lent most
// recently, its nursery, and takes the oldest back when it needs one: that stack is
// still in the cache, and most stacks that have not run since will not run soon. A
// stack that is thawed has proved that wrong, and gets a new host, up to a limit.
// The sweeper takes those back when they fall idle.
const (
	nurserySize   = 128
	evictionTries = 4
	idleKept      = 32 // by each processor, of each sort
)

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
		sync.Mutex
		idle  idleHosts
		count [2]atomic.Int32
	}
)

// A need describes the host that a stack wants.
type need struct {
	brief  bool // see Mount
	mapped bool
	thaw   bool
}

func acquire(n need) *Host {
	d := depots.Lock()
	var h *Host
	if n.brief || n.mapped {
		h = d.Value.idle.pop(true)
	}
	if h == nil && !n.mapped {
		h = d.Value.idle.pop(false)
	}
	if h == nil || h.mapping != nil && !mappingsUsable() {
		d.Unlock()
		if h != nil {
			h.retire()
		}
		h = obtain(n)
		d = depots.Lock()
	}
	if n.brief {
		d.Value.lend(h)
	}
	d.Unlock()
	h.idleSweeps = 0
	return h
}

// lend notes h in the nursery, in place of the oldest there.
func (d *depot) lend(h *Host) {
	if d.nursery == nil {
		d.nursery = new([nurserySize]*Host)
	}
	if d.nursery[(d.lent-1)%nurserySize] != h {
		d.nursery[d.lent%nurserySize] = h
		d.lent++
	}
}

// pop takes the newest host whose last occupant has finished leaving.
func (idle *idleHosts) pop(mapped bool) *Host {
	list := &idle[sort(mapped)]
	for i := len(*list) - 1; i >= 0; i-- {
		if h := (*list)[i]; h.vacated() {
			last := len(*list) - 1
			(*list)[i], (*list)[last] = (*list)[last], nil
			*list = (*list)[:last]
			return h
		}
	}
	return nil
}

func (h *Host) vacated() bool { return atomic.LoadUint32(&h.vacancy.State) == suspended }

// obtain finds a host when the caller's depot has none.
func obtain(n need) *Host {
	if (n.brief || n.mapped) && mappingsUsable() {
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
	if n.brief && shouldEvict(n.thaw) {
		if h := evict(); h != nil {
			return h
		}
	}
	return newHost(nil)
}

func fromOverflow(mapped bool) *Host {
	count := &overflow.count[sort(mapped)]
	if count.Load() == 0 {
		return nil
	}
	overflow.Lock()
	defer overflow.Unlock()
	h := overflow.idle.pop(mapped)
	if h != nil {
		count.Add(-1)
	}
	return h
}

// evict freezes the oldest stack in the caller's nursery, and returns its host.
func evict() *Host {
	for range evictionTries {
		d := depots.Lock()
		var h *Host
		if nursery := d.Value.nursery; nursery != nil {
			h = nursery[d.Value.lent%nurserySize]
		}
		d.Unlock()
		if h == nil {
			return nil
		}
		if s, found := h.takeOccupant(); s != nil {
			usable := h.mapping == nil || mappingsUsable()
			if usable && mayEvict(h.used()) && s.freeze(found) {
				return h
			}
			s.publish(found)
		}
		d = depots.Lock()
		d.Value.lent++
		d.Unlock()
	}
	return nil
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

// release makes h idle.
func (h *Host) release() {
	which := sort(h.mapping != nil)
	d := depots.Lock()
	list := &d.Value.idle[which]
	// Mapped hosts are few, so a processor may not hoard them.
	room := len(*list) < idleKept>>(2*which)
	if room {
		*list = append(*list, h)
	}
	d.Unlock()
	if !room {
		overflow.Lock()
		overflow.idle[which] = append(overflow.idle[which], h)
		overflow.count[which].Add(1)
		overflow.Unlock()
	}
}

// takeIdle removes from the pool the hosts that wanted reports true of.
func takeIdle(wanted func(*Host) bool) (taken []*Host) {
	from := func(idle *idleHosts) {
		for which := range idle {
			idle[which] = slices.DeleteFunc(idle[which], func(h *Host) bool {
				take := h.vacated() && wanted(h)
				if take {
					taken = append(taken, h)
				}
				return take
			})
			if len(idle[which]) == 0 {
				idle[which] = nil
			}
		}
	}
	for d := range depots.All() {
		d.Lock()
		from(&d.Value.idle)
		d.Unlock()
	}
	overflow.Lock()
	defer overflow.Unlock()
	from(&overflow.idle)
	for which, list := range overflow.idle {
		overflow.count[which].Store(int32(len(list)))
	}
	return taken
}
