package thread

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/internal/config"
	"github.com/weft/weft/internal/shard"
)

// With track=on, weft notes what costs too much to note always: where each thread
// was started, and the locks that it holds even if nobody waits for them.

var (
	tracking atomic.Bool
	tracks   sync.Map // *Thread -> *track
)

type track struct {
	mu shard.Mutex
	Track
}

// A Track is what has been noted of a thread.
type Track struct {
	Creator uint64    // the ID of the thread that started it, or 0
	Origin  []uintptr // that thread's stack as it did
	Holds   []Resource
}

func init() {
	config.OnChange(func(c *config.Config) {
		if on := c.Track == "on"; tracking.Swap(on) && !on {
			tracks.Clear()
		}
	})
}

// Tracking reports whether locks are to call Acquired and Released.
func Tracking() bool { return tracking.Load() }

func (t *Thread) noteOrigin() {
	tracks.Store(t, &track{Track: Track{Creator: Current().id, Origin: callers()}})
}

// Acquired notes that t has taken r, which it did not hold.
func (t *Thread) Acquired(r Resource) {
	entry, ok := tracks.Load(t)
	if !ok {
		entry, _ = tracks.LoadOrStore(t, new(track))
	}
	k := entry.(*track)
	k.mu.Lock()
	defer k.mu.Unlock()
	k.Holds = append(k.Holds, r)
}

// Released undoes Acquired, if that was called.
func (t *Thread) Released(r Resource) {
	entry, ok := tracks.Load(t)
	if !ok {
		return
	}
	k := entry.(*track)
	k.mu.Lock()
	k.Holds = slices.DeleteFunc(k.Holds, func(held Resource) bool { return held == r })
	empty := len(k.Holds) == 0 && k.Origin == nil
	k.mu.Unlock()
	if empty { // nothing sees a plain goroutine end
		tracks.Delete(t)
	}
}

// Track returns what has been noted of t.
func (t *Thread) Track() Track {
	entry, ok := tracks.Load(t)
	if !ok {
		return Track{}
	}
	k := entry.(*track)
	k.mu.Lock()
	defer k.mu.Unlock()
	return Track{k.Creator, k.Origin, slices.Clone(k.Holds)}
}
