// Package shard keeps state that every thread touches off shared cache lines.
package shard

import (
	"iter"
	"runtime"

	"github.com/weft/weft/arch"
	"github.com/weft/weft/internal/goruntime"
)

const count = 128

// A Set holds a T for each processor, more or less. Its zero value is ready to use.
type Set[T any] struct{ shards [count]Shard[T] }

// A Shard is one T and its lock. Whoever holds it must not block.
type Shard[T any] struct {
	Mutex
	Value T
	_     [arch.CacheLine]byte
}

// Lock locks and returns the caller's processor's shard, or the next free one.
// With Unlock it costs one atomic operation.
func (s *Set[T]) Lock() *Shard[T] {
	for i := uint(goruntime.ProcessorHint()); ; i++ {
		if shard := &s.shards[i%count]; shard.TryLock() {
			return shard
		}
		if i%count == count-1 {
			runtime.Gosched()
		}
	}
}

// All yields each shard, unlocked.
func (s *Set[T]) All() iter.Seq[*Shard[T]] {
	return func(yield func(*Shard[T]) bool) {
		for i := range s.shards {
			if !yield(&s.shards[i]) {
				return
			}
		}
	}
}
