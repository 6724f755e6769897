package wsync_test

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/anishathalye/porcupine"

	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/wsync"
)

// A step is what an operation did, as a change to the state of a sequential model.
// It reports false if that state could not have led to its result.
type step[S comparable] func(S) (S, bool)

// checkLinearizable has threads operate on fresh objects, and checks each history.
// operate returns nil for a call that gave up, and so must have had no effect.
func checkLinearizable[T any, S comparable](t *testing.T, fresh func() T, initial S, operate func(worker, T) step[S]) {
	const threads, each = 4, 8
	type trial struct {
		object  T
		history [threads][]porcupine.Operation
	}
	trials := make([]trial, testkit.Scale(100, 10))
	for i := range trials {
		trials[i].object = fresh()
	}
	var clock atomic.Int64
	together := wsync.NewBarrier(threads, nil)
	storm(t, threads, true, func(w worker) {
		for i := range trials {
			together.WaitContext(t.Context())
			for range each {
				call := clock.Add(1)
				if s := operate(w, trials[i].object); s != nil {
					trials[i].history[w.id] = append(trials[i].history[w.id], porcupine.Operation{ClientId: w.id, Input: s, Call: call, Return: clock.Add(1)})
				}
				w.dawdle()
			}
		}
	})
	model := porcupine.Model{
		Init: func() any { return initial },
		Step: func(state, input, _ any) (bool, any) {
			next, ok := input.(step[S])(state.(S))
			return ok, next
		},
	}
	for i := range trials {
		var history []porcupine.Operation
		for _, ops := range trials[i].history {
			history = append(history, ops...)
		}
		if !porcupine.CheckOperations(model, history) {
			t.Fatalf("trial %d is not linearizable", i)
		}
	}
}

func TestChanIsLinearizable(t *testing.T) {
	type state struct {
		items  string
		closed bool
	}
	for _, capacity := range []int{1, 3} {
		t.Run(fmt.Sprint(capacity), func(t *testing.T) {
			fresh := func() *wsync.Chan[string] { return wsync.NewChan[string](capacity) }
			checkLinearizable(t, fresh, state{}, func(w worker, c *wsync.Chan[string]) step[state] {
				v := string(rune('a' + w.IntN(26)))
				var err error
				n := w.IntN(61)
				switch n / 10 {
				case 0:
					err = c.TrySend(v)
				case 1:
					err = c.SendTimeout(v, w.moment())
				case 2:
					err = timedSelect(w, c.SendCase(&v))
				case 3:
					v, err = c.TryRecv()
				case 4:
					v, err = c.RecvTimeout(w.moment())
				case 5:
					err = timedSelect(w, c.RecvCase(&v))
				default:
					c.Close()
					return func(s state) (state, bool) { return state{s.items, true}, true }
				}
				switch sending := n < 30; {
				case err == nil && sending:
					return func(s state) (state, bool) { return state{items: s.items + v}, !s.closed && len(s.items) < capacity }
				case err == nil:
					return func(s state) (state, bool) {
						return state{s.items[min(1, len(s.items)):], s.closed}, s.items != "" && s.items[:1] == v
					}
				case err == wsync.ErrClosed:
					return func(s state) (state, bool) { return s, s.closed && (sending || s.items == "") }
				case err == wsync.ErrWouldBlock && sending:
					return func(s state) (state, bool) { return s, !s.closed && len(s.items) == capacity }
				case err == wsync.ErrWouldBlock:
					return func(s state) (state, bool) { return s, !s.closed && s.items == "" }
				}
				return nil
			})
		})
	}
}

func TestSemaphoreIsLinearizable(t *testing.T) {
	checkLinearizable(t, func() *wsync.Semaphore { return wsync.NewSemaphore(2) }, 2, func(w worker, s *wsync.Semaphore) step[int] {
		n := 1 + w.IntN(3)
		switch w.IntN(4) {
		case 0:
			s.Release(n)
			return func(permits int) (int, bool) { return permits + n, true }
		case 1:
			seen := s.Available()
			return func(permits int) (int, bool) { return permits, permits == seen }
		}
		if s.TryAcquire(n) || s.AcquireTimeout(n, w.moment()) == nil {
			return func(permits int) (int, bool) { return permits - n, permits >= n }
		}
		return nil
	})
}

func TestMapIsLinearizable(t *testing.T) {
	type state [2]int // the value of each key, or 0
	checkLinearizable(t, func() *wsync.Map[int, int] { return new(wsync.Map[int, int]) }, state{}, func(w worker, m *wsync.Map[int, int]) step[state] {
		key, v := w.IntN(2), 1+w.IntN(1<<30)
		change := func(from, to int) step[state] {
			return func(s state) (state, bool) {
				ok := from < 0 || s[key] == from
				s[key] = to
				return s, ok
			}
		}
		var got int
		switch w.IntN(5) {
		case 0:
			m.Store(key, v)
			return change(-1, v)
		case 1:
			got, _ = m.LoadAndDelete(key)
			return change(got, 0)
		case 2:
			got, _ = m.Load(key)
		case 3:
			got, _ = m.LoadOrStore(key, v)
		default:
			got, _ = m.ComputeIfAbsentContext(t.Context(), key, func() (int, error) {
				w.dawdle()
				return v, nil
			})
		}
		if got == v {
			return change(0, v)
		}
		return change(got, got)
	})
}
