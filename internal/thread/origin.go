package thread

import (
	"sync"
	"sync/atomic"

	"github.com/weft/weft/internal/config"
)

// An Origin is where a thread was started. It costs several times as much to note
// as the start itself, so that is done only with track=all.
type Origin struct {
	Creator uint64    // the ID of the thread that started it
	Stack   []uintptr // that thread's, as it did
}

var (
	tracking atomic.Bool
	origins  sync.Map // thread ID -> *Origin
)

func init() {
	config.OnChange(func(c *config.Config) {
		if on := c.Track == "all"; tracking.Swap(on) && !on {
			origins.Clear()
		}
	})
}

func (t *Thread) noteOrigin() {
	t.Extras() // so that its end takes the path that calls forgetOrigin
	origins.Store(t.id, &Origin{Current().id, callers()})
}

func (t *Thread) forgetOrigin() {
	if tracking.Load() {
		origins.Delete(t.id)
	}
}

// Origin returns where t was started, or nil if that was not noted.
func (t *Thread) Origin() *Origin {
	if tracking.Load() {
		if o, ok := origins.Load(t.id); ok {
			return o.(*Origin)
		}
	}
	return nil
}
