package wsync

import (
	"context"
	"math"
	"time"

	"github.com/weft/weft/internal/waitq"
	"github.com/weft/weft/park"
)

// A Semaphore is a count of permits, which nobody owns. Waiters are served in order
// of arrival, so one that wants many is not starved by those that want few. The zero
// Semaphore has no permits. Its methods panic if n is negative.
type Semaphore struct {
	gate    gate
	permits int
}

// NewSemaphore returns a semaphore with n permits.
func NewSemaphore(n int) *Semaphore { return &Semaphore{permits: checkPermits(n)} }

func checkPermits(n int) int {
	if n < 0 {
		panic("wsync: negative number of Semaphore permits")
	}
	return n
}

// Acquire waits for n permits and takes them, unless the caller is interrupted first.
func (s *Semaphore) Acquire(n int) error { return s.acquire(n, waitq.Interruptibly) }

// AcquireTimeout is Acquire for at most d.
func (s *Semaphore) AcquireTimeout(n int, d time.Duration) error { return s.acquire(n, within(d)) }

// AcquireContext is Acquire that ignores interrupts, and gives up when ctx ends.
func (s *Semaphore) AcquireContext(ctx context.Context, n int) error {
	return s.acquire(n, during(ctx))
}

// AcquireUninterruptibly is Acquire that never gives up.
func (s *Semaphore) AcquireUninterruptibly(n int) { s.acquire(n, waitq.Forever) }

// TryAcquire takes n permits if there are that many and nobody is waiting, and
// reports whether it did.
func (s *Semaphore) TryAcquire(n int) bool {
	checkPermits(n)
	s.gate.guard.Lock()
	taken := s.take(n)
	s.gate.guard.Unlock()
	return taken
}

func (s *Semaphore) take(n int) bool {
	if n > s.permits || n > 0 && s.gate.queue.Front() != nil {
		return false
	}
	s.permits -= n
	return true
}

func (s *Semaphore) acquire(n int, limit *park.Wait) error {
	checkPermits(n)
	me, err := begin(limit)
	if err != nil {
		return err
	}
	s.gate.guard.Lock()
	if s.take(n) {
		s.gate.guard.Unlock()
		return nil
	}
	w := gateWaiters.Get(me)
	w.Value = n
	join(s, &s.gate, w)
	if err = s.gate.wait(w, limit); err != nil {
		s.Release(0) // those behind may want fewer
	}
	return err
}

// Release adds n permits.
func (s *Semaphore) Release(n int) {
	checkPermits(n)
	s.gate.guard.Lock()
	if s.permits > math.MaxInt-n {
		s.gate.guard.Unlock()
		panic("wsync: too many Semaphore permits")
	}
	s.permits += n
	var served waitq.Batch[int]
	for w := s.gate.queue.Front(); w != nil && w.Value <= s.permits; w = s.gate.queue.Front() {
		s.permits -= w.Value
		served.Add(s.gate.queue.Pop())
	}
	s.gate.guard.Unlock()
	served.Wake(waitq.Woken)
}

// Available samples how many permits there are.
func (s *Semaphore) Available() int {
	s.gate.guard.Lock()
	defer s.gate.guard.Unlock()
	return s.permits
}
