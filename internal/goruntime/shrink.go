package goruntime

import (
	"runtime"
	"runtime/metrics"
	"sync/atomic"
)

// The collector would hand a mapped stack to the runtime's allocator when
// shrinking it, so its shrinking is turned off for the whole process. This file
// does that job in its place, by its rule: each collection halves a stack that is
// less than a quarter used.

const (
	minStack    = 2048
	nosplitRoom = 1024 // at least the room that the runtime keeps below a frame
)

// TakeOverShrinking stops the collector from moving stacks, and from then on
// shrinks them after each collection. It then also calls collected, and calls
// trim, on the scheduler's stack, with the unused part of each stopped stack of
// UngrowableSize.
func TakeOverShrinking(trim func(unused Bounds), collected func()) {
	s := &shrinker{trim: trim, collected: collected, disabled: atomic.SwapInt32(shrinkingOff, 1) != 0}
	s.cycles[0].Name = "/gc/cycles/total:gc-cycles"
	s.newCycles()
	s.awaitCollection()
}

type shrinker struct {
	trim      func(Bounds)
	collected func()
	disabled  bool // by the user, with GODEBUG=gcshrinkstackoff=1
	cycles    [1]metrics.Sample
	seen      uint64
	target    G
	halvings  uint64
}

func (s *shrinker) awaitCollection() {
	Unattached(func() {
		// Not on the goroutine that runs cleanups: the user's are waiting for it.
		runtime.AddCleanup(new(*byte), func(s *shrinker) { go s.run() }, s)
	})
}

// newCycles returns how many collections have ended since it was last called.
func (s *shrinker) newCycles() uint64 {
	metrics.Read(s.cycles[:])
	before := s.seen
	s.seen = s.cycles[0].Value.Uint64()
	return s.seen - before
}

func (s *shrinker) run() {
	// Collections that end during a pass are made up for by another.
	for s.halvings = s.newCycles(); s.halvings > 0 && !s.disabled; s.halvings = s.newCycles() {
		forEachGRace(func(g G) {
			if b := g.Bounds(); shrunk(b, *g.word(GSP), 1) < b.Hi-b.Lo {
				outsider.Lock()
				s.target = g
				Park(shrinkTarget, s)
				outsider.Unlock()
			}
		})
		dropLapsedLocals()
		s.collected()
	}
	s.awaitCollection()
}

// shrunk returns a stack's size after that many collections.
func shrunk(b Bounds, sp uintptr, collections uint64) uintptr {
	size := b.Hi - b.Lo
	for ; collections > 0 && size > minStack && b.Hi-sp+nosplitRoom < size/4; collections-- {
		size /= 2
	}
	return size
}

// shrinkTarget runs on the scheduler's stack, as copystack requires. Its
// conditions are those of runtime.isShrinkStackSafe.
func shrinkTarget(_ G, s *shrinker) bool {
	g := s.target
	if *Layout.Profiling {
		return false
	}
	status, ok := g.seize()
	if !ok {
		return false
	}
	if b, sp := g.Bounds(), *g.word(GSP); *g.word(gSyscallSP) == 0 && !*g.flag(offset.asyncSafePoint) && !*g.flag(offset.parkingOnChan) {
		if b.Hi-b.Lo >= UngrowableSize {
			s.trim(Bounds{b.Lo, sp})
		} else if size := shrunk(b, sp, s.halvings); size < b.Hi-b.Lo {
			copystack(g, size)
		}
	}
	atomic.StoreUint32(g.status(), status)
	return false
}
