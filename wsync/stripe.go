package wsync

import (
	"sync/atomic"

	"github.com/weft/weft/arch"
)

// A stripe is a chained hash table of some of a Map's keys. Readers take no lock:
// writers hold mu, and change only links. An entry that is unlinked keeps its own, so
// a reader that is on it still finds what was there when it left.
type stripe[K comparable, V any] struct {
	buckets atomic.Pointer[[]link[K, V]] // a power of two of them
	_       [arch.CacheLine]byte

	mu        Mutex
	count     int
	computing map[K]*lock // each is held by the thread that computes that key
	_         [arch.CacheLine]byte
}

type link[K comparable, V any] struct{ atomic.Pointer[entry[K, V]] }

type entry[K comparable, V any] struct {
	next link[K, V]
	item[K, V]
}

type item[K comparable, V any] struct {
	hash   uint32
	serial uint32 // gives All an order that a simulation can repeat
	key    K
	value  V
}

const fewestBuckets = 4

func newStripe[K comparable, V any]() *stripe[K, V] {
	s, buckets := new(stripe[K, V]), make([]link[K, V], fewestBuckets)
	s.buckets.Store(&buckets)
	return s
}

// find returns key's entry, or nil, and the link to that.
func (s *stripe[K, V]) find(hash uint32, key K) (*link[K, V], *entry[K, V]) {
	buckets := *s.buckets.Load()
	at := &buckets[hash&uint32(len(buckets)-1)]
	for {
		e := at.Load()
		if e == nil || e.hash == hash && e.key == key {
			return at, e
		}
		at = &e.next
	}
}

// put puts e at the place that find returned, in place of old if that is not nil.
func (s *stripe[K, V]) put(at *link[K, V], old, e *entry[K, V]) {
	if old != nil {
		arch.StoreReleasePointer(&e.next.Pointer, old.next.Load())
		at.Store(e)
		return
	}
	at.Store(e)
	if s.count++; s.count > len(*s.buckets.Load()) {
		s.resize(2 * len(*s.buckets.Load()))
	}
}

func (s *stripe[K, V]) remove(at *link[K, V], e *entry[K, V]) {
	at.Store(e.next.Load())
	s.count--
	if n := len(*s.buckets.Load()); n > fewestBuckets && s.count < n/8 {
		s.resize(n / 2)
	}
}

// resize copies the entries, since readers may be following their links.
func (s *stripe[K, V]) resize(n int) {
	buckets := make([]link[K, V], n)
	for e := range s.entries {
		head, moved := &buckets[e.hash&uint32(n-1)], &entry[K, V]{item: e.item}
		arch.StoreReleasePointer(&moved.next.Pointer, head.Load())
		arch.StoreReleasePointer(&head.Pointer, moved)
	}
	s.buckets.Store(&buckets)
}

// entries is for the holder of mu.
func (s *stripe[K, V]) entries(yield func(*entry[K, V]) bool) {
	buckets := *s.buckets.Load()
	for i := range buckets {
		for e := buckets[i].Load(); e != nil; e = e.next.Load() {
			if !yield(e) {
				return
			}
		}
	}
}
