//go:build !linux

package park

import (
	"errors"
	"time"
)

// A Poller exists only on Linux. Elsewhere there are no carriers to drive one.
type Poller struct{}

func ProbeRing() error       { return errors.ErrUnsupported }
func AcquirePoller() *Poller { return nil }

func (*Poller) Release()                         {}
func (*Poller) Poll(Waker)                       {}
func (*Poller) Linger(time.Duration, Waker) bool { return false }
func (*Poller) Sleep(Waker)                      {}
func (*Poller) Rouse()                           {}
