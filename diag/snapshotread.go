package diag

import (
	"cmp"
	"fmt"
	"runtime"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/goruntime"
	"github.com/weft/weft/internal/goruntime/labels"
	"github.com/weft/weft/internal/thread"
)

// A sighting is what a thread was doing.
type sighting struct {
	thread.Glimpse
	resource  thread.Resource
	goroutine uint64
}

func (s *snapshot) sight(sub subject) sighting {
	seen := sighting{Glimpse: sub.thread.Glimpse(s.now)}
	if seen.Parked() {
		seen.resource = sub.thread.Resource()
	}
	if g := sub.goroutine(); g != 0 {
		seen.goroutine = g.ID()
	}
	return seen
}

func (sub subject) goroutine() goruntime.G { return cmp.Or(sub.g, sub.thread.Stack().Goroutine()) }

// readSuspended fills in the entry of a resident or frozen thread, and reports
// whether it was one.
func (s *snapshot) readSuspended(entry *Thread, sub subject) bool {
	var seen sighting
	t := sub.thread
	if !s.trace.Read(t.Stack(), func() { seen = sighting{Glimpse: t.Glimpse(s.now), resource: t.Resource()} }) {
		return false
	}
	entry.Place, entry.Labels = Resident, s.labels.Add(s.trace.Labels)
	if s.trace.FrozenBytes > 0 {
		entry.Place = Frozen
	}
	s.fill(entry, t, seen, groupKey{stack: s.stacks.resolve(s.trace.PCs)})
	return true
}

// An awakeThread is one whose stack only the runtime can read.
type awakeThread struct {
	entry *Thread
	subject
	before sighting
}

// readGoroutines fills in the entries of awake, and the dump's Goroutines.
func (s *snapshot) readGoroutines(awake []awakeThread, o DumpOptions) {
	if o.ChainsOnly && len(awake) == 0 {
		return
	}
	var goroutines map[uint64]goroutine
	others := map[groupKey]*Group{}
	other := func(frames Stack, goState string, createdAt Frame, count int) {
		key := groupKey{stack: s.stacks.intern(frames), goState: goState}
		if frames.Site() == (Frame{}) || o.ChainsOnly || createdAt.inLibrary() { // weft's own
			return
		}
		if others[key] == nil {
			others[key] = &Group{Kind: Goroutine, State: weft.StateRunnable, GoState: goState, CreatedAt: createdAt, Stack: frames}
		}
		others[key].Count += count
	}
	if n := runtime.NumGoroutine(); n <= mostGoroutinesToStop || o.AllStacks {
		goroutines = dumpGoroutines()
	} else {
		s.Notes = append(s.Notes, fmt.Sprintf("So as not to stop %d goroutines, the threads that are on one have no stack of their own here; "+
			"their stacks are among the goroutines'. AllStacks, or weft dump --stop, reads them.", n))
		if !o.ChainsOnly {
			if err := profileGoroutines(func(frames Stack, count int) { other(frames, "", Frame{}, count) }); err != nil {
				s.Notes = append(s.Notes, "The goroutine profile failed: "+err.Error())
			}
		}
	}
	for _, a := range awake {
		if !s.readSuspended(a.entry, a.subject) {
			s.readAwake(a, goroutines)
		}
		delete(goroutines, a.before.goroutine)
	}
	for _, g := range goroutines {
		if g.state != "coroutine" { // not a host
			frames, createdAt := g.stack()
			other(frames, g.blockedIn(), createdAt, 1)
		}
	}
	s.Goroutines = largestFirst(others)
}

// readAwake gives a thread its goroutine's stack, if it was seen doing the same
// before and after that was read.
func (s *snapshot) readAwake(a awakeThread, goroutines map[uint64]goroutine) {
	t, seen, key := a.thread, s.sight(a.subject), groupKey{}
	g, listed := goroutines[seen.goroutine]
	// Weft does not see a plain goroutine end.
	gone := t.Plain() && (a.g == 0 || goroutines != nil && !listed || seen.goroutine != a.before.goroutine)
	if gone || seen.State == weft.StateTerminated {
		s.ended[t] = a.entry
		return
	}
	if listed && seen.goroutine == a.before.goroutine && seen.State == a.before.State && seen.resource == a.before.resource {
		frames, _ := g.stack()
		if key.stack = s.stacks.intern(frames); !seen.Parked() {
			key.goState = g.blockedIn()
		}
	}
	a.entry.Place = OnGoroutine
	if on := a.goroutine(); on != 0 {
		a.entry.Labels = s.labels.Add(labels.Of(on))
	} else if !t.Stack().Started() {
		a.entry.Place = Unstarted
	}
	if t.Home().Virtual && t.Stack().Running() {
		if carrier := t.Home().Driver.Carrier(t); carrier != "goroutine" && carrier != "" {
			a.entry.Place, a.entry.Carrier = Mounted, carrier
		}
	}
	s.fill(a.entry, t, seen, key)
}
