package locks

import (
	"iter"
	"slices"
	"sync/atomic"
	"weak"

	"github.com/weft/weft/internal/shard"
	"github.com/weft/weft/internal/thread"
)

// Listing is set by a program that may call Held. Each monitor and reentrant mutex
// then pays once, when it is next taken, to be listed for the rest of its life.
var Listing atomic.Bool

// An entry returns its lock, or nil once that has been collected.
type entry func() Lock

var listed shard.Set[[]entry]

// List adds the lock that identify makes of p, without keeping p alive.
func List[T any](p *T, identify func(*T) Lock) {
	ref := weak.Make(p)
	add(func() Lock {
		if p := ref.Value(); p != nil {
			return identify(p)
		}
		return nil
	})
}

func add(e entry) {
	s := listed.Lock()
	if len(s.Value) < cap(s.Value) {
		s.Value = append(s.Value, e)
		s.Unlock()
		return
	}
	full := s.Value
	s.Unlock()
	// Not under the lock: reading a weak pointer may wait for the collector.
	live := slices.DeleteFunc(slices.Clone(full), func(e entry) bool { return e() == nil })
	live = append(make([]entry, 0, 2*len(live)+16), live...)
	s.Lock()
	if len(s.Value) == len(full) && (len(full) == 0 || &s.Value[0] == &full[0]) {
		s.Value = live
	}
	s.Value = append(s.Value, e)
	s.Unlock()
}

// Held yields each listed lock that is held, with its holder. Other locks can be
// found only through the blockers of those who wait for them.
func Held() iter.Seq2[Lock, *thread.Thread] {
	return func(yield func(Lock, *thread.Thread) bool) {
		for s := range listed.All() {
			s.Lock()
			entries := s.Value // only ever appended to
			s.Unlock()
			for _, e := range entries {
				if l := e(); l != nil {
					if holder := l.Holder(); holder != nil && !yield(l, holder) {
						return
					}
				}
			}
		}
	}
}
