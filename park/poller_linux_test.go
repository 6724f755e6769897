package park

import (
	"testing"
	"time"
)

// A linger has no timeout of its own, so one that missed its alarm would never end.
func TestLingersShareAnAlarmAndAlwaysEnd(t *testing.T) {
	p, err := newPoller(false)
	if err != nil {
		t.Fatal(err)
	}
	for i := range 300 {
		d := time.Duration(1+i%30) * 10 * time.Microsecond
		if i%3 == 0 {
			p.epoll.ringBell() // so the alarm is left set
		}
		p.Linger(d, Signaller{})
		if i%2 == 0 {
			time.Sleep(d)
			p.Poll(Signaller{}) // takes its ring
		}
	}
	time.Sleep(time.Millisecond)
	for _, first := range []bool{true, false} {
		p.epoll.ringBell()
		if patient := p.Linger(time.Hour, Signaller{}); patient != first {
			t.Errorf("patient is %v, want %v", patient, first)
		}
	}
}
