package wsync

import (
	"cmp"
	"context"
	"hash/maphash"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/internal/waitq"
	"github.com/weft/weft/park"
)

// A Map is a concurrent map. Reading takes no lock. Computing a missing value may
// park, and holds up only those who want to compute the same key.
type Map[K comparable, V any] struct {
	stripes [mapStripes]atomic.Pointer[stripe[K, V]]
	serial  atomic.Uint32 // counts only in a simulation
}

const mapStripes = 64

var mapSeed = maphash.MakeSeed()

var computeClass = &class{name: "Map"}

// locate returns key's stripe, and its hash there.
func (m *Map[K, V]) locate(key K) (*stripe[K, V], uint32) {
	hash := maphash.Comparable(mapSeed, key)
	slot := &m.stripes[hash%mapStripes]
	if slot.Load() == nil {
		slot.CompareAndSwap(nil, newStripe[K, V]())
	}
	return slot.Load(), uint32(hash >> 32)
}

// Load returns key's value, and whether it has one. It does not wait for a computation.
func (m *Map[K, V]) Load(key K) (value V, ok bool) {
	s, hash := m.locate(key)
	if _, e := s.find(hash, key); e != nil {
		return e.value, true
	}
	return value, false
}

// Store sets key's value.
func (m *Map[K, V]) Store(key K, value V) { m.store(key, value, true) }

// LoadOrStore returns key's value and true if it has one, and otherwise stores and
// returns value.
func (m *Map[K, V]) LoadOrStore(key K, value V) (actual V, loaded bool) {
	if actual, loaded = m.Load(key); loaded {
		return actual, true
	}
	if old := m.store(key, value, false); old != nil {
		return old.value, true
	}
	return value, false
}

func (m *Map[K, V]) store(key K, value V, replace bool) *entry[K, V] {
	s, hash := m.locate(key)
	e := &entry[K, V]{item: item[K, V]{hash: hash, key: key, value: value}}
	s.mu.Lock()
	if s.mu.core.holder().Home().Simulation != nil {
		e.serial = m.serial.Add(1)
	}
	at, old := s.find(hash, key)
	if old == nil || replace {
		s.put(at, old, e)
	}
	s.mu.Unlock()
	return old
}

// LoadAndDelete removes key, and returns the value that it had, if any.
func (m *Map[K, V]) LoadAndDelete(key K) (value V, loaded bool) {
	s, hash := m.locate(key)
	s.mu.Lock()
	defer s.mu.Unlock()
	at, e := s.find(hash, key)
	if e == nil {
		return value, false
	}
	s.remove(at, e)
	return e.value, true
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
	s, hash := m.locate(key)
	for err == nil {
		if _, e := s.find(hash, key); e != nil {
			return e.value, nil
		}
		turn, mine := s.turnFor(me, key)
		if mine {
			return m.compute(s, key, turn, compute)
		}
		if turn.holder() == me {
			panic("wsync: ComputeIfAbsent of a key by its own computation")
		}
		if err = turn.acquire(turn, me, computeClass, reading, limit); err == nil {
			turn.unshare()
		}
	}
	return zero, err
}

// turnFor returns the lock of key's computation, which it begins for me if there is none.
func (s *stripe[K, V]) turnFor(me *thread.Thread, key K) (turn *lock, mine bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if turn = s.computing[key]; turn != nil {
		return turn, false
	}
	turn = &lock{state: exclusive}
	turn.setOwner(me)
	if s.computing == nil {
		s.computing = map[K]*lock{}
	}
	if key == key { // a NaN could never be found, or removed
		s.computing[key] = turn
	}
	return turn, true
}

func (m *Map[K, V]) compute(s *stripe[K, V], key K, turn *lock, compute func() (V, error)) (V, error) {
	defer func() {
		s.mu.Lock()
		delete(s.computing, key)
		s.mu.Unlock()
		turn.unlock()
	}()
	if value, ok := m.Load(key); ok { // from a computation that has only just ended
		return value, nil
	}
	value, err := compute()
	if err == nil {
		value, _ = m.LoadOrStore(key, value)
	}
	return value, err
}

// eachStripe calls fn with each stripe locked. How many there are is up to the hash
// seed, so it gives a simulation no chance to switch threads.
func (m *Map[K, V]) eachStripe(fn func(*stripe[K, V])) {
	me := thread.Current()
	for i := range m.stripes {
		if s := m.stripes[i].Load(); s != nil {
			s.mu.core.acquire(&s.mu.core, me, mutexClass, writing, waitq.Forever)
			fn(s)
			s.mu.Unlock()
		}
	}
}

// Len samples how many keys have values.
func (m *Map[K, V]) Len() (n int) {
	m.eachStripe(func(s *stripe[K, V]) { n += s.count })
	return n
}

// All yields m's keys and values as they were when it began, though not all at one
// instant, and in no order that a program may rely on.
func (m *Map[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		var all []*entry[K, V]
		m.eachStripe(func(s *stripe[K, V]) { all = slices.AppendSeq(all, s.entries) })
		if m.serial.Load() != 0 {
			slices.SortFunc(all, func(a, b *entry[K, V]) int { return cmp.Compare(a.serial, b.serial) })
		}
		for _, e := range all {
			if !yield(e.key, e.value) {
				return
			}
		}
	}
}
