package waitq

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft/internal/shard"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/park"
)

func TestAQueueActsAsASlice(t *testing.T) {
	var (
		q      Queue[int]
		pool   Pool[int]
		want   []*Waiter[int]
		random = rand.New(rand.NewPCG(1, 2))
	)
	for step := range 5000 {
		var gone []*Waiter[int]
		switch w, n := pool.Get(thread.Current()), random.IntN(20); {
		case n < 8:
			q.Push(w)
			want = append(want, w)
		case n < 11:
			q.PushFront(w)
			want = slices.Insert(want, 0, w)
		case len(want) == 0:
		case n < 15:
			gone, want = []*Waiter[int]{q.Pop()}, want[1:]
		case n < 19:
			i := random.IntN(len(want))
			q.Remove(want[i])
			gone = []*Waiter[int]{want[i]}
			want = slices.Delete(want, i, i+1)
		default:
			q.TakeAll().Wake(Woken)
			gone, want = want, nil
			if slices.ContainsFunc(gone, func(w *Waiter[int]) bool { return w.Outcome() != Woken }) {
				t.Fatalf("step %d: a waiter was not woken", step)
			}
		}
		var got []*Waiter[int]
		for w := q.Front(); w != nil && q.Has(w); w = w.Next() {
			got = append(got, w)
		}
		if !slices.Equal(got, want) || slices.ContainsFunc(gone, q.Has) {
			t.Fatalf("step %d: the queue is wrong", step)
		}
		for _, w := range gone {
			pool.Put(w)
		}
	}
}

func TestAWaiterThatWasTakenOutDoesNotGiveUp(t *testing.T) {
	var q Queue[int]
	var guard shard.Mutex
	me := thread.Current()
	w := &Waiter[int]{Thread: me}
	q.Push(w)
	go q.TakeAll().Wake(Woken)
	if err := q.GiveUp(&guard, w, park.ErrInterrupted); err != nil || w.Outcome() != Woken || !me.TakeInterrupt() {
		t.Errorf("error %v, outcome %v; or the interrupt was not given back", err, w.Outcome())
	}
}
