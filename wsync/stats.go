package wsync

import "sync/atomic"

// A Kind is the form that a lock has at some moment.
type Kind uint8

// The kinds of lock.
const (
	Thin      Kind = iota // one atomic operation takes it, and one releases it
	Recursive             // thin, and its owner holds it more than once
	Fat                   // it has a queue, since threads have lately waited for it or on it
	Lazy                  // it is reserved for its last owner, who needs no atomic operation
)

func (k Kind) String() string { return [...]string{"thin", "recursive", "fat", "lazy"}[k] }

// LockStats is a sample of a lock's kind and history. The counts wrap at 2³².
type LockStats struct {
	Kind        Kind
	Waiters     int    // threads that are queued to take it
	Contended   uint32 // acquisitions that found it held
	Queued      uint32 // those of them for which spinning was not enough
	Deflations  uint32 // changes from fat to thin
	Revocations uint32 // reservations that another thread ended
}

func (r *reentrant) stats() LockStats {
	s := LockStats{
		Waiters:   r.queueLength(),
		Contended: atomic.LoadUint32(&r.contended), Queued: atomic.LoadUint32(&r.queued),
		Deflations: atomic.LoadUint32(&r.deflations), Revocations: atomic.LoadUint32(&r.revocations),
	}
	switch {
	case r.fat.Load() != nil:
		s.Kind = Fat
	case r.reserved.Load() != nil:
		s.Kind = Lazy
	case r.owner.Load() != nil && atomic.LoadUint32(&r.depth) > 1:
		s.Kind = Recursive
	}
	return s
}
