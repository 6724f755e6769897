package park

import (
	"math"
	"math/bits"

	"github.com/weft/weft/internal/thread"
)

const (
	tickShift = 15 // a tick is 33 µs
	slotBits  = 6
	slots     = 1 << slotBits
	levels    = (64 - tickShift + slotBits - 1) / slotBits
	never     = math.MaxUint64
)

// A wheel is a hierarchical timing wheel: adding and removing a timer are O(1).
// A timer lies on the level of the highest digit in which its tick differs from
// now, and moves down a level or more each time its slot comes up.
type wheel struct {
	now      uint64 // in ticks; no slot begins before the one that holds this
	count    int
	occupied [levels]uint64 // a bit for each slot that may hold timers
	slots    [levels][slots]*thread.Timer
}

// tickOf rounds up, so that no timer is early.
func tickOf(when int64) uint64 { return (uint64(max(when, 0)) + 1<<tickShift - 1) >> tickShift }

// add returns the tick at which t is due.
func (w *wheel) add(t *thread.Timer) uint64 {
	tick := max(tickOf(t.When), w.now)
	level := uint(bits.Len64(tick^w.now|1)-1) / slotBits
	slot := tick >> (level * slotBits) % slots
	head := &w.slots[level][slot]
	if t.Next = *head; t.Next != nil {
		t.Next.Link = &t.Next
	}
	*head, t.Link = t, head
	w.occupied[level] |= 1 << slot
	w.count++
	return tick
}

func (w *wheel) remove(t *thread.Timer) {
	if *t.Link = t.Next; t.Next != nil {
		t.Next.Link = t.Link
	}
	t.Next, t.Link = nil, nil
	w.count--
}

// first returns the occupied slot that begins soonest, and the tick at which it does.
func (w *wheel) first() (head **thread.Timer, begins uint64) {
	begins = never
	for level := range uint(levels) {
		for w.occupied[level] != 0 {
			slot := uint64(bits.TrailingZeros64(w.occupied[level]))
			if w.slots[level][slot] == nil {
				w.occupied[level] &^= 1 << slot
				continue
			}
			shift := level * slotBits
			// On a tie the higher level goes first: it must be empty before now moves on.
			if at := (w.now>>shift&^(slots-1) | slot) << shift; at <= begins {
				head, begins = &w.slots[level][slot], at
			}
			break
		}
	}
	return head, begins
}

// turn advances towards the tick now, and appends the alarms that are due to due.
// It handles at most cap(due) timers, and returns the tick at which to turn again.
func (w *wheel) turn(now uint64, due []thread.Alarm) ([]thread.Alarm, uint64) {
	for budget := cap(due); ; {
		head, begins := w.first()
		if begins > now {
			w.now = max(w.now, now)
			return due, begins
		}
		w.now = max(w.now, begins)
		for *head != nil {
			if budget--; budget < 0 {
				return due, begins
			}
			t := *head
			w.remove(t)
			if tickOf(t.When) <= now {
				due = append(due, t.Alarm)
			} else {
				w.add(t)
			}
		}
	}
}
