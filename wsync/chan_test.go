package wsync_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"weak"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/wsync"
)

func TestChanIsFirstInFirstOut(t *testing.T) {
	for _, capacity := range []int{0, 1, 3} {
		c := wsync.NewChan[int](capacity)
		is(t, second(c.TryRecv()), wsync.ErrWouldBlock)
		for i := range capacity {
			is(t, c.TrySend(i), nil)
		}
		is(t, c.TrySend(-1), wsync.ErrWouldBlock)
		equal(t, "length and capacity", [2]int{c.Len(), c.Cap()}, [2]int{capacity, capacity})
		var waiters []runner
		for i := capacity; i < 6; i++ {
			waiters = append(waiters, blocked(t, func() { is(t, c.Send(i), nil) }))
		}
		equal(t, "what it waits for", resource(waiters[0]).String(), fmt.Sprintf("wsync.Chan[int]@%p", c))
		for i := range 6 {
			got, _ := c.TryRecv()
			equal(t, "value", got, i)
		}
		for i := range 3 {
			waiters = append(waiters, blocked(t, func() {
				got, _ := c.Recv()
				equal(t, "value", got, i)
			}))
		}
		for i := range 3 {
			is(t, c.TrySend(i), nil)
		}
		join(t, waiters...)
	}
}

func TestClose(t *testing.T) {
	full, empty := wsync.NewChan[string](2), new(wsync.Chan[string])
	full.Send("a")
	full.Send("b")
	waiters := []runner{
		blocked(t, func() { is(t, full.Send("c"), wsync.ErrClosed) }),
		blocked(t, func() { is(t, second(empty.Recv()), wsync.ErrClosed) }),
		blocked(t, func() { is(t, second(wsync.Select(empty.RecvCase(nil))), wsync.ErrClosed) }),
	}
	full.Close()
	full.Close()
	empty.Close()
	join(t, waiters...)
	is(t, full.TrySend("d"), wsync.ErrClosed)
	if rest := slices.Collect(full.All()); !slices.Equal(rest, []string{"a", "b"}) {
		t.Error("left in the buffer:", rest)
	}
	is(t, second(full.TryRecv()), wsync.ErrClosed)
}

func TestAnInterruptEndsAllAndStaysSet(t *testing.T) {
	r := blocked(t, func() {
		for range new(wsync.Chan[int]).All() {
			t.Error("it yielded")
		}
		equal(t, "the flag", weft.Interrupted(), true)
	})
	r.Interrupt()
	join(t, r)
}

func TestAChanKeepsNoValueAlive(t *testing.T) {
	for _, capacity := range []int{0, 2} {
		c := wsync.NewChan[*[64]byte](capacity)
		value := new([64]byte)
		ref := weak.Make(value)
		sender := start(func() {
			c.Send(value)
			value = nil
		})
		c.Recv()
		join(t, sender)
		testkit.Eventually(t, "the value is collected", func() bool {
			runtime.GC()
			return ref.Value() == nil
		})
		runtime.KeepAlive(c)
	}
}

// A message is a pointer, so that the collector is tested too.
type message struct{ sender, serial int }

// A post is channels of each sort, used in each way.
type post struct {
	weft   [2]*wsync.Chan[*message]
	native chan *message
}

func (p *post) send(w worker, m *message) error {
	c := p.weft[w.IntN(2)]
	switch w.IntN(7) {
	case 0:
		return c.SendTimeout(m, w.moment())
	case 1:
		return w.briefly(func(ctx context.Context) error { return c.SendContext(ctx, m) })
	case 2:
		return c.TrySend(m)
	case 3:
		return timedSelect(w, c.SendCase(&m), wsync.GoSend(p.native, &m))
	case 4:
		return second(wsync.Select(p.weft[0].SendCase(&m), p.weft[1].SendCase(&m), wsync.GoSend(p.native, &m)))
	}
	return second(wsync.Select(p.weft[0].SendCase(&m), p.weft[1].SendCase(&m)))
}

func (p *post) recv(w worker) (m *message, err error) {
	c := p.weft[w.IntN(2)]
	switch w.IntN(7) {
	case 0:
		return c.RecvTimeout(w.moment())
	case 1:
		return c.TryRecv()
	case 2:
		err = timedSelect(w, c.RecvCase(&m), wsync.GoRecv(p.native, &m))
	case 3, 4:
		_, err = wsync.Select(p.weft[0].RecvCase(&m), p.weft[1].RecvCase(&m), wsync.GoRecv(p.native, &m))
	default:
		_, err = wsync.Select(p.weft[0].RecvCase(&m), p.weft[1].RecvCase(&m))
	}
	return m, err
}

func timedSelect(w worker, cases ...wsync.Case) error {
	i, err := wsync.Select(append(cases, wsync.After(w.moment()))...)
	if i == len(cases) {
		return weft.ErrTimeout
	}
	return err
}

func TestEachMessageArrivesOnce(t *testing.T) {
	inBothWeathers(t, func(t *testing.T, interrupts bool) {
		for _, capacity := range []int{0, 2} {
			t.Run(fmt.Sprint(capacity), func(t *testing.T) {
				const senders = 8
				p := post{[2]*wsync.Chan[*message]{wsync.NewChan[*message](capacity), wsync.NewChan[*message](capacity)}, make(chan *message)}
				arrived := make([]atomic.Int32, senders*rounds())
				var total atomic.Int64
				storm(t, 2*senders, interrupts, func(w worker) {
					if w.id < senders {
						for serial := range rounds() {
							for p.send(w, &message{w.id, serial}) != nil {
							}
						}
						return
					}
					for {
						m, err := p.recv(w)
						if err == wsync.ErrClosed {
							return
						} else if err != nil {
							equal(t, "what a failed receive got", m, nil)
							continue
						}
						arrived[m.sender*rounds()+m.serial].Add(1)
						if total.Add(1) == int64(len(arrived)) {
							p.weft[0].Close()
							p.weft[1].Close()
						}
					}
				})
				for i := range arrived {
					equal(t, "arrivals", arrived[i].Load(), 1)
				}
			})
		}
	})
}

func TestEachSendersMessagesStayInOrder(t *testing.T) {
	inBothWeathers(t, func(t *testing.T, interrupts bool) {
		for _, capacity := range []int{0, 1, 16} {
			t.Run(fmt.Sprint(capacity), func(t *testing.T) {
				const senders = 8
				c := wsync.NewChan[message](capacity)
				var sum atomic.Int64
				storm(t, 2*senders, interrupts, func(w worker) {
					var last [senders]int
					for serial := 1; serial <= rounds(); {
						if w.id < senders {
							if c.Send(message{w.id, serial}) == nil {
								serial++
							}
						} else if m, err := c.Recv(); err == nil {
							equal(t, "in order", m.serial > last[m.sender], true)
							last[m.sender] = m.serial
							sum.Add(int64(m.serial))
							serial++
						}
					}
				})
				equal(t, "sum", int(sum.Load()), senders*rounds()*(rounds()+1)/2)
			})
		}
	})
}
