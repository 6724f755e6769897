package diag

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/chain"
	"github.com/weft/weft/internal/thread"
)

// dissolved reports whether a thread of c has ended since c was found. The holder of
// a lock may have ended long ago, and that is worth knowing.
func (s *snapshot) dissolved(c chain.Chain) bool {
	for i, l := range c.Links {
		if s.ended[l.Thread] == nil {
			continue
		}
		if l.Resource != nil {
			return true
		}
		lock, isLock := c.Links[i-1].Resource.(thread.Lock)
		return !isLock || lock.Holder() != l.Thread
	}
	return false
}

// fillAbandoners adds the threads that ended holding a lock that is wanted.
func (s *snapshot) fillAbandoners(chains []chain.Chain) {
	for _, c := range chains {
		last := c.Links[len(c.Links)-1].Thread
		if entry := s.ended[last]; entry != nil && entry.Group == nil {
			s.fill(entry, last, sighting{Glimpse: thread.Glimpse{State: weft.StateTerminated}}, groupKey{})
		}
	}
}

func (s *snapshot) link(chains []chain.Chain) {
	s.Chains = make([]Chain, len(chains))
	for i, c := range chains {
		entry := &s.Chains[i]
		entry.Kind = c.Kind
		for _, l := range c.Links {
			entry.Threads = append(entry.Threads, s.Thread(l.Thread.ID()))
			if l.Resource != nil {
				entry.Resources = append(entry.Resources, s.describe(l.Resource))
			}
		}
	}
}
