package wsync

import (
	"cmp"
	"context"
	"math"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/weft/weft/internal/thread"
)

// A Case is one thing that [Select] can wait for. It may be used again and again.
// The zero Case is never ready, nor is one of a nil channel or ticker.
type Case struct {
	on    any            // what kind says
	value unsafe.Pointer // to the T that is sent or received
	delay time.Duration
	kind  caseKind
}

type caseKind uint8

const (
	neverCase   caseKind = iota
	recvCase             // on a selectable
	sendCase             // likewise
	nativeCase           // on a nativeOperation
	contextCase          // on a context.Context
	tickerCase           // on a *Ticker
	delayCase
)

// A selectable is a Chan of any type.
type selectable interface {
	// try does the operation if it need not wait.
	try(kind caseKind, value unsafe.Pointer) error
	// zero clears the T at value, unless that is nil.
	zero(value unsafe.Pointer)
	untyped() (c *channel, capacity int)
}

// RecvCase is ready when Recv would not wait, and stores the value in *v unless v is
// nil: the zero value, if c is closed. That variable moves to the heap, so declare it
// outside any loop.
func (c *Chan[T]) RecvCase(v *T) Case {
	if c == nil {
		return Case{}
	}
	return Case{kind: recvCase, on: c, value: unsafe.Pointer(v)}
}

// SendCase is ready when Send would not wait, and sends *v, which must not change
// during the Select.
func (c *Chan[T]) SendCase(v *T) Case {
	if v == nil {
		panic("wsync: SendCase needs a value")
	}
	if c == nil {
		return Case{}
	}
	return Case{kind: sendCase, on: c, value: unsafe.Pointer(v)}
}

func (c *Chan[T]) try(kind caseKind, value unsafe.Pointer) (err error) {
	v := (*T)(value)
	if kind == sendCase {
		_, err = c.offer(v, nil)
		return err
	}
	var discarded T
	if v == nil {
		v = &discarded
	}
	if _, err = c.request(v, nil); err == ErrClosed {
		c.zero(value)
	}
	return err
}

func (c *Chan[T]) zero(value unsafe.Pointer) {
	if value != nil {
		var zero T
		*(*T)(value) = zero
	}
}

func (c *Chan[T]) untyped() (*channel, int) { return &c.channel, len(c.buffer) }

// Done is ready once ctx has ended. Select then returns ctx.Err().
func Done(ctx context.Context) Case {
	if ctx == nil {
		panic("wsync: nil Context")
	}
	return Case{kind: contextCase, on: ctx}
}

// After is ready once its Select has lasted d.
func After(d time.Duration) Case { return Case{kind: delayCase, delay: max(d, 0)} }

// A Ticker gives [Select] a tick in each period, and drops those that a slow loop
// misses. It has a timer only during a Select, so it need not be stopped.
type Ticker struct {
	period int64
	next   atomic.Int64
}

// NewTicker returns a ticker whose first tick is one period from now, on the caller's clock.
func NewTicker(period time.Duration) *Ticker {
	if period <= 0 {
		panic("wsync: a Ticker's period must be positive")
	}
	t := &Ticker{period: int64(period)}
	t.next.Store(deadline(period))
	return t
}

// Case is ready when a tick is due, and takes it.
func (t *Ticker) Case() Case {
	if t == nil || t.period == 0 {
		return Case{}
	}
	return Case{kind: tickerCase, on: t}
}

// take takes the tick that is due at now, or else returns when the next is.
func (t *Ticker) take(now int64) (next int64, taken bool) {
	for {
		if next = t.next.Load(); now < next {
			return next, false
		}
		if t.next.CompareAndSwap(next, later(now, t.period-(now-next)%t.period)) {
			return 0, true
		}
	}
}

// later adds d, which is not negative, to a time without overflow.
func later(when, d int64) int64 {
	if sum := when + d; sum >= when {
		return sum
	}
	return math.MaxInt64
}

// A timetable is what a Select knows of the time. It reads the clock only for a
// case that needs it.
type timetable struct {
	began, now   int64
	begun, fresh bool  // whether those have been read
	next         int64 // when the first of the cases that were polled will be ready, or 0
}

func (tt *timetable) read(me *thread.Thread) int64 {
	if !tt.fresh {
		tt.now, tt.fresh = me.Home().Clock.Nanotime(), true
	}
	if !tt.begun {
		tt.began, tt.begun = tt.now, true
	}
	return tt.now
}

func (tt *timetable) wakeAt(when int64) {
	if when = cmp.Or(when, 1); tt.next == 0 || when < tt.next {
		tt.next = when
	}
}

// poll takes c if it is ready, and otherwise returns ErrWouldBlock.
func (c *Case) poll(me *thread.Thread, tt *timetable) error {
	switch c.kind {
	case recvCase, sendCase:
		return c.on.(selectable).try(c.kind, c.value)
	case nativeCase:
		return c.on.(nativeOperation).try(c.value)
	case contextCase:
		if err := c.on.(context.Context).Err(); err != nil {
			return err
		}
	case tickerCase:
		next, taken := c.on.(*Ticker).take(tt.read(me))
		if taken {
			return nil
		}
		tt.wakeAt(next)
	case delayCase:
		now := tt.read(me)
		due := later(tt.began, int64(c.delay))
		if now >= due {
			return nil
		}
		tt.wakeAt(due)
	}
	return ErrWouldBlock
}
