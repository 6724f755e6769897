package carrier

import (
	"sync/atomic"

	"github.com/weft/weft/internal/thread"
)

// A hand-over costs more than Go's scheduler would, so what keeps needing one runs
// aloof, as an ordinary goroutine, for exponentially longer spells. Between spells it
// is tried on a carrier again. That is decided for each thread, and for the threads
// of each entry function before they start.

const (
	strikeWeight  = 6 // it takes that many suspensions on a carrier to make up for a hand-over
	mostStrikes   = 5 * strikeWeight
	longestStreak = 14
	habitBits     = 10
)

// strike notes, on the thread itself, that it was handed over.
func strike(notes *thread.Notes) {
	notes.Strikes = min(notes.Strikes+strikeWeight, mostStrikes)
	notes.Aloof = uint8(uint(1) << (2 * notes.Strikes / strikeWeight) >> 3)
}

// A habit is the record of the entry functions that hash to it. Races on it only
// blur the counts.
type habit struct {
	streak atomic.Int32 // rises with each hand-over, and falls with each trial
	credit atomic.Int32 // threads that are still to start aloof
}

var habits [1 << habitBits]habit

func habitOf(t *thread.Thread) *habit {
	return &habits[uint64(t.Entry())*0x9e3779b97f4a7c15>>(64-habitBits)]
}

// noteHandOver counts double if the sentinel missed the stop, which stalled the lane.
func (h *habit) noteHandOver(late bool) {
	rise := int32(2)
	if late {
		rise = 4
	}
	streak := min(h.streak.Load()+rise, longestStreak)
	h.streak.Store(streak)
	h.credit.Store(1 << streak >> 3)
}

func (h *habit) takeCredit() bool { return h.credit.Load() > 0 && h.credit.Add(-1) >= 0 }

// blocks reports whether a thread that a carrier is about to start should run aloof.
func (h *habit) blocks() bool { return h.streak.Load() > 0 && h.creditOrTrial() }

func (h *habit) creditOrTrial() bool {
	if h.takeCredit() {
		return true
	}
	h.streak.Store(max(h.streak.Load()-1, 0))
	return false
}
