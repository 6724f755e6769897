package wsync

import (
	"cmp"
	"context"
	"hash/maphash"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/weft/weft/arch"
	"github.com/weft/weft/internal/shard"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/internal/waitq"
	"github.com/weft/weft/park"
)

// A Map is a concurrent map. Computing a missing value may park, and holds up only
// those who want to compute the same key.
type Map[K comparable, V any] struct {
	stripes [mapStripes]atomic.Pointer[stripe[K, V]]
	serial  atomic.Uint64 // counts only in a simulation
}

const mapStripes = 64

var mapSeed = maphash.MakeSeed()

// A stripe is the keys of one hash.
type stripe[K comparable, V any] struct {
	shard.Mutex
	entries   map[K]entry[V]
	computing map[K]*lock // each is held by the thread that computes that key
	_         [arch.CacheLine]byte
}

type entry[V any] struct {
	value  V
	serial uint64 // gives All an order that a seed can repeat
}

var computeClass = &class{name: "Map"}

// lock returns key's stripe, locked. An unhashable key panics before that.
func (m *Map[K, V]) lock(key K) *stripe[K, V] {
	slot := &m.stripes[maphash.Comparable(mapSeed, key)%mapStripes]
	if slot.Load() == nil {
		slot.CompareAndSwap(nil, &stripe[K, V]{entries: map[K]entry[V]{}, computing: map[K]*lock{}})
	}
	s := slot.Load()
	s.Lock()
	return s
}

func (m *Map[K, V]) newEntry(value V) entry[V] {
	if me := thread.Current(); me.Home().Simulation != nil {
		me.Interleave()
		return entry[V]{value, m.serial.Add(1)}
	}
	return entry[V]{value: value}
}

// Load returns key's value, and whether it has one. It does not wait for a computation.
func (m *Map[K, V]) Load(key K) (value V, ok bool) {
	s := m.lock(key)
	e, ok := s.entries[key]
	s.Unlock()
	return e.value, ok
}

// Store sets key's value.
func (m *Map[K, V]) Store(key K, value V) {
	e := m.newEntry(value)
	s := m.lock(key)
	s.entries[key] = e
	s.Unlock()
}

// LoadOrStore returns key's value and true if it has one, and otherwise stores and
// returns value.
func (m *Map[K, V]) LoadOrStore(key K, value V) (actual V, loaded bool) {
	e := m.newEntry(value)
	s := m.lock(key)
	defer s.Unlock()
	if old, ok := s.entries[key]; ok {
		return old.value, true
	}
	s.entries[key] = e
	return value, false
}

// LoadAndDelete removes key, and returns the value that it had, if any.
func (m *Map[K, V]) LoadAndDelete(key K) (value V, loaded bool) {
	s := m.lock(key)
	e, loaded := s.entries[key]
	delete(s.entries, key)
	s.Unlock()
	return e.value, loaded
}

// Delete removes key.
func (m *Map[K, V]) Delete(key K) { m.LoadAndDelete(key) }

// ComputeIfAbsent returns key's value. If there is none it calls compute and stores
// the result, unless a value has been stored meanwhile. Other callers for that key
// wait until then, or until they are interrupted. If compute fails or panics nothing
// is stored, and the next caller tries. compute may use m, but not to compute key.
func (m *Map[K, V]) ComputeIfAbsent(key K, compute func() (V, error)) (V, error) {
	return m.computeIfAbsent(key, compute, waitq.Interruptibly)
}

// ComputeIfAbsentContext is ComputeIfAbsent that ignores interrupts, and gives up
// waiting for another's computation when ctx ends.
func (m *Map[K, V]) ComputeIfAbsentContext(ctx context.Context, key K, compute func() (V, error)) (V, error) {
	return m.computeIfAbsent(key, compute, during(ctx))
}

func (m *Map[K, V]) computeIfAbsent(key K, compute func() (V, error), limit *park.Wait) (zero V, _ error) {
	me, err := begin(limit)
	for err == nil {
		s := m.lock(key)
		if e, ok := s.entries[key]; ok {
			s.Unlock()
			return e.value, nil
		}
		turn := s.computing[key]
		if turn == nil {
			turn = new(lock)
			turn.tryThin()
			turn.setOwner(me)
			if key == key { // a NaN could never be found, or removed
				s.computing[key] = turn
			}
			s.Unlock()
			return m.compute(s, key, turn, compute)
		}
		s.Unlock()
		if turn.holder() == me {
			panic("wsync: ComputeIfAbsent of a key by its own computation")
		}
		if err = turn.acquire(turn, me, computeClass, reading, limit); err == nil {
			turn.unshare()
		}
	}
	return zero, err
}

func (m *Map[K, V]) compute(s *stripe[K, V], key K, turn *lock, compute func() (V, error)) (V, error) {
	defer func() {
		s.Lock()
		delete(s.computing, key)
		s.Unlock()
		turn.unlock()
	}()
	value, err := compute()
	if err == nil {
		value, _ = m.LoadOrStore(key, value)
	}
	return value, err
}

// Len samples how many keys have values.
func (m *Map[K, V]) Len() (n int) {
	for i := range m.stripes {
		if s := m.stripes[i].Load(); s != nil {
			s.Lock()
			n += len(s.entries)
			s.Unlock()
		}
	}
	return n
}

// All yields a copy of m's keys and values, in no order that a program may rely on.
// The copy is not of one instant.
func (m *Map[K, V]) All() iter.Seq2[K, V] {
	type pair struct {
		key K
		entry[V]
	}
	return func(yield func(K, V) bool) {
		pairs := make([]pair, 0, m.Len())
		for i := range m.stripes {
			if s := m.stripes[i].Load(); s != nil {
				s.Lock()
				for key, e := range s.entries {
					pairs = append(pairs, pair{key, e})
				}
				s.Unlock()
			}
		}
		if m.serial.Load() != 0 {
			slices.SortFunc(pairs, func(a, b pair) int { return cmp.Compare(a.serial, b.serial) })
		}
		for _, p := range pairs {
			if !yield(p.key, p.value) {
				return
			}
		}
	}
}
