//go:build weftmodel

package thread

import (
	"testing"

	"github.com/weft/weft/internal/model"
	"github.com/weft/weft/stack"
)

// A ledger is a driver that only counts.
type ledger struct {
	goroutines
	parked, readied int
}

func (l *ledger) Suspend(t *Thread, w Wait) {
	if t.Parked(w) {
		l.parked++
	}
}

func (l *ledger) Ready(*Thread) error {
	l.readied++
	return nil
}

// One thread waits once, while others signal it.
func TestModelPermit(t *testing.T) {
	for _, c := range []struct {
		wait    Wait
		signals []Wait
	}{
		{Permit | Interrupt, []Wait{Permit}},
		{Permit | Interrupt, []Wait{Permit, Permit}},
		{Permit | Interrupt, []Wait{Permit, Interrupt}},
		{Permit | Wakeup | Timed, []Wait{Permit, Wakeup}},
		{Wakeup, []Wait{Permit, Wakeup}},
		{Wakeup, []Wait{Permit, Interrupt}},
	} {
		schedules := model.Explore(func() ([]func(), func()) {
			l, th := new(ledger), &Thread{status: started}
			th.Init(&Home{Kind: stack.Kind{Thread: true}, Driver: l}, nil)
			actors := []func(){func() { th.Await(c.wait) }}
			var sent Wait
			for _, s := range c.signals {
				sent |= s
				actors = append(actors, func() { th.Signal(s) })
			}
			return actors, func() {
				asleep, pending := th.status&parked != 0, Wait(th.status)&signals
				mustRemain := sent &^ (c.wait & consumed)
				switch {
				case asleep != (sent&c.wait == 0):
					t.Fatalf("%+v: asleep is %v", c, asleep)
				case !asleep && l.readied != l.parked, asleep && l.readied != 0:
					t.Fatalf("%+v: parked %d times, and readied %d", c, l.parked, l.readied)
				case pending&mustRemain != mustRemain, pending&^sent != 0:
					t.Fatalf("%+v: %b is pending", c, pending)
				case len(c.signals) == 1 && pending != 0:
					t.Fatalf("%+v: the permit was not taken", c)
				}
			}
		})
		t.Logf("%+v: %d schedules", c, schedules)
	}
}
