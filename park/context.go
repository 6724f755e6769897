package park

import (
	"context"

	"github.com/weft/weft/internal/shard"
	"github.com/weft/weft/internal/thread"
)

// context.AfterFunc starts a goroutine for each registration when the context
// ends. So the threads that wait on one context share a registration, on each
// processor.

type vigils map[<-chan struct{}]*vigil

var watched shard.Set[vigils]

// A vigil is the ring of watchers of one context, guarded by its shard. In a
// simulation it has only stop.
type vigil struct {
	ring  watcher
	shard *shard.Shard[vigils]
	done  <-chan struct{}
	stop  func() bool
}

type watcher struct {
	next, prev *watcher // nil once removed
	vigil      *vigil
	thread     *thread.Thread
}

// watch has t woken when ctx ends. It returns nil if ctx never can.
func watch(ctx context.Context, t *thread.Thread) *watcher {
	done := ctx.Done()
	if done == nil {
		return nil
	}
	if sim := t.Home().Simulator(); sim != nil {
		return &watcher{vigil: &vigil{stop: sim.Watch(ctx, thread.Alarm{Thread: t})}}
	}
	s := watched.Lock()
	defer s.Unlock()
	v := s.Value[done]
	if v == nil {
		v = &vigil{shard: s, done: done}
		v.ring.next, v.ring.prev = &v.ring, &v.ring
		v.stop = context.AfterFunc(ctx, v.wakeAll)
		if s.Value == nil {
			s.Value = vigils{}
		}
		s.Value[done] = v
	}
	w := &watcher{next: &v.ring, prev: v.ring.prev, vigil: v, thread: t}
	w.prev.next, w.next.prev = w, w
	return w
}

func (w *watcher) leave() {
	if w.vigil.shard == nil {
		w.vigil.stop()
		return
	}
	w.vigil.shard.Lock()
	defer w.vigil.shard.Unlock()
	if w.next != nil {
		w.remove()
	}
}

func (w *watcher) remove() {
	w.prev.next, w.next.prev = w.next, w.prev
	w.next, w.prev = nil, nil
	if v := w.vigil; v.ring.next == &v.ring {
		delete(v.shard.Value, v.done)
		v.stop()
	}
}

func (v *vigil) wakeAll() {
	for {
		v.shard.Lock()
		w := v.ring.next
		if w == &v.ring {
			v.shard.Unlock()
			return
		}
		w.remove()
		v.shard.Unlock()
		Signaller{}.Wake(w.thread)
	}
}

// AfterFunc is context.AfterFunc, except that in a simulation the seed decides when
// fn is called. The caller is t, and fn must not wait.
func AfterFunc(t *thread.Thread, ctx context.Context, fn func()) (stop func() bool) {
	if sim := t.Home().Simulator(); sim != nil {
		return sim.Watch(ctx, thread.Alarm{Func: fn})
	}
	return context.AfterFunc(ctx, fn)
}
