package stack

import (
	"sync"
	"unsafe"

	"github.com/weft/weft/internal/goruntime"
)

// A tally counts what has moved through one host. Whoever owns the host writes it,
// with no atomic operation, so a reading may lag.
type tally struct {
	freezes, thaws int64
	threads, bytes int64 // of threads: those frozen here, less those thawed here
}

// retired is the sum over the hosts that are gone.
var retired struct {
	sync.Mutex
	tally
}

// froze counts s, which has just been given its image.
func (t *tally) froze(s *Stack) {
	t.freezes++
	t.weigh(s, 1)
}

// thawed counts s, which still has its image.
func (t *tally) thawed(s *Stack) {
	t.thaws++
	t.weigh(s, -1)
}

func (t *tally) weigh(s *Stack, sign int64) {
	if s.kind.Thread { // a frozen continuation may be collected unseen
		t.threads += sign
		t.bytes += sign * s.frozenBytes()
	}
}

func (s *Stack) frozenBytes() int64 {
	return int64(s.image.words()*word + uintptr(s.image.roots)*unsafe.Sizeof(s.roots))
}

func (t *tally) add(other tally) {
	t.freezes += other.freezes
	t.thaws += other.thaws
	t.threads += other.threads
	t.bytes += other.bytes
}

// retire keeps the counts of a host that is going.
func (t *tally) retire() {
	retired.Lock()
	defer retired.Unlock()
	retired.add(*t)
	*t = tally{}
}

// Usage is what the engine holds. It is zero on the portable engine.
type Usage struct {
	Hosts, Mapped  int   // goroutines that stacks take turns on, and those with mmapped stacks
	ResidentBytes  int64 // of their stacks
	FrozenThreads  int64
	FrozenBytes    int64 // of those
	Freezes, Thaws int64 // so far, of threads and continuations
}

// CurrentUsage samples the hosts.
func CurrentUsage() Usage {
	u := Usage{Hosts: int(hosts.count.Load()), Mapped: int(mappings.inUse.Load())}
	retired.Lock()
	defer retired.Unlock()
	sum := retired.tally
	for h := range hosts.roster.All() {
		sum.add(h.tally)
		u.ResidentBytes += h.footprint()
	}
	u.FrozenThreads, u.FrozenBytes, u.Freezes, u.Thaws = max(sum.threads, 0), max(sum.bytes, 0), sum.freezes, sum.thaws
	return u
}

// footprint estimates the memory of h's stack. Anyone may call it.
func (h *Host) footprint() int64 {
	g := h.context.G
	b, sp := g.Bounds(), g.Registers().SP
	switch size := b.Hi - b.Lo; {
	case size < goruntime.UngrowableSize:
		return int64(size)
	case b.Lo < sp && sp < b.Hi && b.Hi-sp < reservation:
		return int64(b.Hi - sp + keptBelow)
	}
	return keptBelow // it is running, or changing stacks
}

// Collected takes frozen threads that the collector has freed out of the usage.
func Collected(threads, bytes int64) {
	(&tally{threads: -threads, bytes: -bytes}).retire()
	sweeper.wake()
}
