package wos

import (
	"sync/atomic"

	"github.com/weft/weft/internal/goruntime"
)

// users counts the operations on a descriptor, so that the last can close it. One
// counter would bounce between processors, at a tenth of the cost of a cached read.
type users struct {
	closing, closed atomic.Bool
	stripes         [8]stripe
}

type stripe struct {
	_     [60]byte
	count atomic.Int32
}

// enter begins an operation, and reports whether it may use the descriptor. Either
// way leave must follow. It counts and then checks, and close does the reverse, so
// one of them sees the other.
func (u *users) enter() (s *stripe, open bool) {
	s = &u.stripes[goruntime.ProcessorHint()%len(u.stripes)]
	s.count.Add(1)
	return s, !u.closing.Load()
}

// leave reports whether the caller is to close the descriptor.
func (u *users) leave(s *stripe) (last bool) {
	s.count.Add(-1)
	return u.closing.Load() && u.takeClose()
}

// close refuses further operations. It reports whether it is the first call, and
// whether the caller is to close the descriptor.
func (u *users) close() (first, last bool) {
	first = !u.closing.Swap(true)
	return first, first && u.takeClose()
}

func (u *users) takeClose() bool {
	for i := range u.stripes {
		if u.stripes[i].count.Load() != 0 {
			return false
		}
	}
	return !u.closed.Swap(true)
}
