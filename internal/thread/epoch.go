package thread

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A park cannot afford to read the clock, nor a thread the room for a time. So time
// is cut into epochs, a park copies the current one's number into the status word
// that it writes anyway, and a table says when each ended. That gives a lower bound
// on a wait's length however seldom Tick is called. When the numbers run out, old
// epochs are merged.
const (
	epochCount    = 1 << 10
	shortestEpoch = 50 * time.Millisecond
	mergedError   = 8 // a merged epoch spans at most 1/8 of its age
	notEnded      = math.MaxInt64
)

// epoch is the current number, shifted into place.
var epoch atomic.Uint32

var epochs struct {
	sync.Mutex
	past   []uint32 // oldest first
	unused []uint32
	// A number that is used again ends later than it did, so a stale one errs short.
	ended [epochCount]atomic.Int64 // 0 for one that has never been used
}

func epochOf(status uint32) uint32 { return status & epochBits >> epochShift }

// Tick ends the current epoch.
func Tick() { tick(GoClock{}.Nanotime()) }

func tick(now int64) {
	e := &epochs
	e.Lock()
	defer e.Unlock()
	if n := len(e.past); n == 0 {
		for number := uint32(1); number < epochCount; number++ {
			e.unused = append(e.unused, number)
		}
	} else if now-e.ended[e.past[n-1]].Load() < int64(shortestEpoch) {
		return
	}
	if len(e.unused) == 0 {
		mergeEpochs(now)
	}
	next := e.unused[0]
	e.unused = e.unused[1:]
	e.ended[next].Store(notEnded)
	last := epoch.Swap(next<<epochShift) >> epochShift
	e.ended[last].Store(max(now, 1))
	e.past = append(e.past, last)
}

// mergeEpochs frees numbers, by moving threads to later epochs.
func mergeEpochs(now int64) {
	e := &epochs
	movedTo := map[uint32]uint32{}
	kept := e.past[len(e.past)-1]
	for i := len(e.past) - 2; i > 0; i-- {
		number, began, end := e.past[i], e.ended[e.past[i-1]].Load(), e.ended[kept].Load()
		if end-began <= (now-end)/mergedError {
			movedTo[number] = kept
			e.unused = append(e.unused, number)
		} else {
			kept = number
		}
	}
	e.past = slices.DeleteFunc(e.past, func(number uint32) bool { _, moved := movedTo[number]; return moved })
	for t := range Everyone() {
		for s := t.load(); s&parked != 0; s = t.load() {
			if to, moved := movedTo[epochOf(s)]; !moved || t.swap(s, s&^epochBits|to<<epochShift) {
				break
			}
		}
	}
}

// waited returns the least that a thread with status s has been parked at the time now.
func waited(s uint32, now int64) time.Duration {
	if end := epochs.ended[epochOf(s)].Load(); s&parked != 0 && end != 0 && end < now {
		return time.Duration(now - end)
	}
	return 0
}
