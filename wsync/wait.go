package wsync

import (
	"context"
	"fmt"
	"time"

	"github.com/weft/weft/internal/goruntime"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/park"
)

// within is the limit of a wait's Timeout form.
func within(d time.Duration) *park.Wait {
	return &park.Wait{Interruptible: true, Deadline: deadline(d)}
}

func deadline(d time.Duration) int64 { return thread.After(thread.Current().Home().Clock, d) }

// during is the limit of a wait's Context form.
func during(ctx context.Context) *park.Wait {
	if ctx == nil {
		panic("wsync: nil Context")
	}
	return &park.Wait{Context: ctx}
}

// begin opens an operation that may wait. It returns the caller, and an error if
// that is interrupted or its context has ended. A deadline that has passed still
// allows one try.
func begin(limit *park.Wait) (*thread.Thread, error) {
	me := thread.Of(goruntime.CachedLocal())
	me.Interleave()
	if limit.Context != nil {
		return me, limit.Context.Err()
	}
	if limit.Interruptible && me.Interrupted() && me.TakeInterrupt() {
		return me, park.ErrInterrupted
	}
	return me, nil
}

// undisturbed reports whether begin would do nothing. It is inlined.
func undisturbed(me *thread.Thread, limit *park.Wait) bool {
	return limit.Context == nil && !me.Interrupted() && me.Home().Simulation == nil
}

// describe names a synchroniser by its type and address.
func describe(p any) string { return fmt.Sprintf("%T@%[1]p", p)[1:] }

// unowned is the thread.Resource of a synchroniser that nobody holds.
type unowned[T any] struct{ p *T }

func (unowned[T]) Holder() *thread.Thread { return nil }
func (u unowned[T]) String() string       { return describe(u.p) }

// blockerOf returns b, the blocker that is embedded in p. The caller holds p's guard.
func blockerOf[T any](p *T, b *thread.Blocker) *thread.Blocker {
	if b.Resource == nil {
		b.Resource = unowned[T]{p}
	}
	return b
}
