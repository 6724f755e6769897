package wsync

import (
	"context"
	"math/bits"

	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/internal/waitq"
	"github.com/weft/weft/park"
)

// Select waits until a case is ready, takes exactly that one, and returns its index.
// Among several that are ready each is equally likely. The error is [ErrClosed] for
// a closed channel, and the context's for [Done]. If the caller is interrupted it
// takes none, and returns -1 and weft.ErrInterrupted.
func Select(cases ...Case) (int, error) { return choose(cases, waitq.Interruptibly) }

// SelectContext is Select that ignores interrupts, and returns -1 and ctx.Err() when
// ctx ends.
func SelectContext(ctx context.Context, cases ...Case) (int, error) {
	return choose(cases, during(ctx))
}

// TrySelect is Select that returns -1 and [ErrWouldBlock] rather than wait.
func TrySelect(cases ...Case) (int, error) { return poll(thread.Current(), cases, new(timetable)) }

func choose(cases []Case, limit *park.Wait) (int, error) {
	var tt timetable
	for {
		me, err := begin(limit)
		if err != nil {
			return -1, err
		}
		tt.fresh, tt.next = false, 0
		if i, err := poll(me, cases, &tt); i >= 0 {
			return i, err
		}
		s := newSelection(me, len(cases))
		if s.enlist(cases) {
			s.await(limit, tt.next)
		}
		if i, err := s.conclude(cases); i >= 0 {
			return i, err
		}
	}
}

// poll tries the cases in a random order, and takes the first that is ready.
func poll(me *thread.Thread, cases []Case, tt *timetable) (int, error) {
	var few [16]int32
	order := few[:0]
	for i := range cases {
		order = append(order, int32(i))
	}
	var random uint64
	for n := 0; len(order) > 0; n++ {
		if n%3 == 0 { // a number has bits enough for three draws
			random = me.Random()
		}
		var pick uint64
		pick, random = bits.Mul64(random, uint64(len(order)))
		i := order[pick]
		if err := cases[i].poll(me, tt); err != ErrWouldBlock {
			return int(i), err
		}
		order[pick], order = order[0], order[1:]
	}
	return -1, ErrWouldBlock
}
