package thread

import (
	"sync/atomic"
	"time"

	"github.com/weft/weft/internal/event"
)

// readied holds when sampled waits were signalled, by thread ID. Few are sampled at
// once, and a collision only blurs one latency.
var readied [4096]atomic.Int64

func (t *Thread) readiedAt() *atomic.Int64 { return &readied[t.id%uint64(len(readied))] }

func (t *Thread) noteReady() { t.readiedAt().Store(GoClock{}.Nanotime()) }

// suspendSampled is suspend, reported as a Park and a Resume.
func (t *Thread) suspendSampled(w Wait) {
	e := t.reportPark()
	began := GoClock{}.Nanotime()
	if w != 0 {
		w |= sampled
	}
	t.suspend(w)
	t.reportResume(e, w, began)
}

// reportPark returns the Resume to be. It is on the heap to keep waiting frames small.
//
//go:noinline
func (t *Thread) reportPark() *event.Event {
	e := &event.Event{Kind: event.Park, Thread: t.id, Name: t.Name()}
	if b := t.Blocker(); b != nil && b.Resource != nil {
		e.Resource = Describe(b.Resource)
		_, e.Contended = b.Resource.(Lock)
		if holder := b.Resource.Holder(); holder != nil {
			e.Holder = holder.publishedID()
		}
	}
	event.Emit(*e)
	return e
}

//go:noinline
func (t *Thread) reportResume(e *event.Event, w Wait, began int64) {
	now := GoClock{}.Nanotime()
	e.Kind, e.Duration = event.Resume, time.Duration(now-began)
	if ready := t.readiedAt().Load(); w == 0 {
		e.Latency = e.Duration
	} else if began <= ready && ready <= now {
		e.Latency = time.Duration(now - ready)
	}
	if event.Observed(event.Resume) {
		e.Stack = callers()
		event.Emit(*e)
	}
}
