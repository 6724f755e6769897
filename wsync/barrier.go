package wsync

import (
	"context"
	"errors"
	"time"

	"github.com/weft/weft/internal/waitq"
	"github.com/weft/weft/park"
)

// ErrBroken is the error of a wait at a [Barrier] that another party has broken.
var ErrBroken = errors.New("wsync: barrier is broken")

// A Barrier is Java's CyclicBarrier: it holds threads until a number of them have
// arrived, again and again. A party that gives up breaks it for all, until Reset.
// The zero Barrier is for one party.
type Barrier struct {
	others int // the parties besides the last to arrive
	action func()

	mu      ReentrantMutex
	tripped *Condition
	arrived int
	round   *round
}

// A round is one filling of a barrier.
type round struct{ broken bool }

// NewBarrier returns a barrier for that many parties. Unless action is nil, the last
// to arrive calls it before any goes on; if it panics the barrier breaks.
func NewBarrier(parties int, action func()) *Barrier {
	if parties < 1 {
		panic("wsync: a Barrier needs at least one party")
	}
	return &Barrier{others: parties - 1, action: action}
}

// Wait waits until every party has arrived, the barrier breaks, or the caller is
// interrupted. It returns how many were still to come, which is 0 for the last.
func (b *Barrier) Wait() (int, error) { return b.wait(waitq.Interruptibly) }

// WaitTimeout is Wait for at most d.
func (b *Barrier) WaitTimeout(d time.Duration) (int, error) { return b.wait(within(d)) }

// WaitContext is Wait that ignores interrupts, and gives up when ctx ends.
func (b *Barrier) WaitContext(ctx context.Context) (int, error) { return b.wait(during(ctx)) }

func (b *Barrier) wait(limit *park.Wait) (int, error) {
	b.lock()
	defer b.mu.Unlock()
	this := b.round
	if this.broken {
		return 0, ErrBroken
	}
	me, err := begin(limit)
	if err != nil {
		b.breakRound()
		return 0, err
	}
	toCome := b.others - b.arrived
	if b.arrived++; toCome == 0 {
		b.trip()
		return 0, nil
	}
	if err = b.tripped.await(limit); err != nil && b.round == this && !this.broken {
		b.breakRound()
		return 0, err
	}
	waitq.Overrule(me, err)
	if this.broken {
		return 0, ErrBroken
	}
	return toCome, nil
}

func (b *Barrier) lock() {
	b.mu.Lock()
	if b.round == nil {
		b.round, b.tripped = new(round), b.mu.NewCondition()
	}
}

func (b *Barrier) trip() {
	if b.action != nil {
		b.act()
	}
	b.nextRound()
}

func (b *Barrier) act() {
	returned := false
	defer func() {
		if !returned {
			b.breakRound()
		}
	}()
	b.action()
	returned = true
}

func (b *Barrier) breakRound() {
	b.round.broken, b.arrived = true, 0
	b.tripped.SignalAll()
}

func (b *Barrier) nextRound() {
	b.round, b.arrived = new(round), 0
	b.tripped.SignalAll()
}

// Reset makes b as new. Any parties that are waiting get [ErrBroken].
func (b *Barrier) Reset() {
	b.lock()
	defer b.mu.Unlock()
	b.breakRound()
	b.nextRound()
}

// Broken reports whether b is broken.
func (b *Barrier) Broken() bool {
	b.lock()
	defer b.mu.Unlock()
	return b.round.broken
}

// Waiting samples how many parties are waiting.
func (b *Barrier) Waiting() int {
	b.lock()
	defer b.mu.Unlock()
	return b.arrived
}
