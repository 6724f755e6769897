package carrier

import "github.com/weft/weft/internal/thread"

// A LaneStatus is a sample of one lane, for diagnostics.
type LaneStatus struct {
	Name    string
	Idle    bool
	Mounted *thread.Thread // or nil
	Queued  int
}

// Lanes samples each of p's lanes.
func (p *Pool) Lanes() (all []LaneStatus) {
	for _, l := range *p.lanes.Load() {
		all = append(all, LaneStatus{l.name, l.idleSince.Load() != 0, l.carrier.Load().current.Load(), int(l.queue.size())})
	}
	return all
}
