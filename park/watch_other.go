//go:build unix && !linux

package park

import "github.com/weft/weft/internal/thread"

// Here Go's poller is the only one.
type registration struct{}

var _ = FD{}.registration // which nothing else uses here

func waitingPlace(*thread.Thread) *Poller { return nil }

func (d *FD) enrol() error                         { return nil }
func (d *FD) watch(_ *Poller, dir Direction) error { return d.watchByGo(dir) }
func (d *FD) withdraw()                            {}
