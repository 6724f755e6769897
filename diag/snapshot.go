package diag

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/chain"
	"github.com/weft/weft/internal/goruntime"
	"github.com/weft/weft/internal/goruntime/labels"
	"github.com/weft/weft/internal/locks"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/stack"
)

// DumpOptions change what a dump has.
type DumpOptions struct {
	// ChainsOnly leaves out the threads that are in no chain.
	ChainsOnly bool `json:"chainsOnly,omitempty"`
	// AllStacks stops the world for the stacks of threads that are on goroutines,
	// however long that takes. By default it is done for at most 20,000 goroutines.
	AllStacks bool `json:"allStacks,omitempty"`
}

// Snapshot returns a dump of this program. It reads suspended threads one at a time
// while the program runs. It stops the world only as runtime.Stack does, to read
// the goroutines.
func Snapshot() *Dump { return SnapshotWith(DumpOptions{}) }

// listing is held by whoever needs the list of live threads to be whole.
var listing sync.RWMutex

// SnapshotWith is Snapshot with options.
func SnapshotWith(o DumpOptions) *Dump {
	s := &snapshot{
		Dump:   &Dump{Process: readInfo(), Time: time.Now()},
		stacks: newStackTable(), labels: labels.Decoder{},
		groups: map[groupKey]*Group{}, containers: map[*thread.Container]int{},
		holds: map[*thread.Thread][]thread.Resource{}, ended: map[*thread.Thread]*Thread{},
	}
	thread.Tick()
	s.now = thread.GoClock{}.Nanotime()
	listing.RLock()
	chains := chain.Find(thread.Everyone())
	subjects := s.choose(chains, o.ChainsOnly)
	listing.RUnlock()

	s.Threads = make([]Thread, len(subjects))
	var awake []awakeThread
	for i, sub := range subjects {
		if !s.readSuspended(&s.Threads[i], sub) {
			awake = append(awake, awakeThread{&s.Threads[i], sub, s.sight(sub)})
		}
	}
	s.readGoroutines(awake, o)
	chains = slices.DeleteFunc(chains, s.dissolved)
	s.fillAbandoners(chains)
	s.Threads = slices.DeleteFunc(s.Threads, func(t Thread) bool { return t.Group == nil })
	s.labels.Fill()
	s.Groups = largestFirst(s.groups)
	s.link(chains)
	return s.Dump
}

// A snapshot is a dump being taken.
type snapshot struct {
	*Dump
	now        int64
	stacks     *stackTable
	labels     labels.Decoder
	trace      stack.Trace
	groups     map[groupKey]*Group
	containers map[*thread.Container]int
	holds      map[*thread.Thread][]thread.Resource
	ended      map[*thread.Thread]*Thread // the entries of those that were found to have

	// Neighbours often wait for the same thing.
	lastResource thread.Resource
	lastName     string
}

type groupKey struct {
	kind      ThreadKind
	state     weft.State
	pinned    bool
	goState   string
	entry     uintptr
	stack     *Stack
	createdAt *Frame
}

// A subject is a thread that is to be in the dump.
type subject struct {
	id     uint64
	thread *thread.Thread
	g      goruntime.G // of a plain goroutine
}

// choose lists the subjects in order of ID, and learns who holds which locks.
func (s *snapshot) choose(chains []chain.Chain, chainsOnly bool) (subjects []subject) {
	inChain := map[*thread.Thread]bool{}
	held := map[thread.Resource]bool{}
	hold := func(t *thread.Thread, r thread.Resource) {
		if _, isLock := r.(thread.Lock); isLock && !held[r] {
			held[r], s.holds[t] = true, append(s.holds[t], r)
		}
	}
	for _, c := range chains {
		for i, l := range c.Links {
			inChain[l.Thread] = true
			hold(c.Links[(i+1)%len(c.Links)].Thread, l.Resource)
		}
	}
	for lock, holder := range locks.Held() {
		hold(holder, lock)
	}

	for t, g := range thread.Goroutines() {
		involved := t.Glimpse(0).Parked() || s.holds[t] != nil || t.OpenScope() != nil
		if inChain[t] || involved && !chainsOnly {
			subjects = append(subjects, subject{t.ID(), t, g})
			delete(inChain, t)
		}
	}
	if !chainsOnly {
		for t := range thread.All() {
			if !inChain[t] {
				subjects = append(subjects, subject{id: t.ID(), thread: t})
			}
		}
	}
	for t := range inChain {
		t.State() // orders the read of its ID
		subjects = append(subjects, subject{id: t.ID(), thread: t})
	}
	slices.SortFunc(subjects, func(a, b subject) int { return cmp.Compare(a.id, b.id) })
	return subjects
}

// fill sets the part of an entry that does not depend on where the thread is.
func (s *snapshot) fill(entry *Thread, t *thread.Thread, seen sighting, key groupKey) {
	entry.ID, entry.Name, entry.Waited = t.ID(), t.Name(), seen.Waited.Truncate(time.Millisecond)
	if r := seen.resource; r != nil && seen.Parked() {
		entry.WaitsFor = s.describe(r)
		if holder := r.Holder(); holder != nil {
			holder.State() // orders the read of its ID
			entry.Holder = holder.ID()
		}
	}
	for _, lock := range s.holds[t] {
		entry.Holds = append(entry.Holds, lock.String())
	}
	if entry.Container = s.container(t.Container()); entry.Container != 0 {
		s.Containers[entry.Container-1].Threads++
	}
	s.container(t.OpenScope())
	if origin := t.Origin(); origin != nil {
		entry.Creator, key.createdAt = origin.Creator, s.stacks.site(origin.Stack)
	}

	key.kind, key.state, key.pinned, key.entry = kindOf(t), seen.State, seen.Pinned, t.Entry()
	g := s.groups[key]
	if g == nil {
		g = &Group{Kind: key.kind, State: key.state, GoState: key.goState, Pinned: key.pinned, Entry: s.stacks.entry(key.entry)}
		if key.stack != nil {
			g.Stack = *key.stack
		}
		if key.createdAt != nil {
			g.CreatedAt = *key.createdAt
		}
		s.groups[key] = g
	}
	g.Count++
	entry.Group = g
}

func kindOf(t *thread.Thread) ThreadKind {
	switch {
	case t.Home().Virtual:
		return Virtual
	case t.Plain():
		return Goroutine
	}
	return Platform
}

func (s *snapshot) describe(r thread.Resource) string {
	if r != s.lastResource {
		s.lastResource, s.lastName = r, thread.Describe(r)
	}
	return s.lastName
}

// container returns the ID of c, adding it and its ancestors if they are new.
func (s *snapshot) container(c *thread.Container) int {
	if c == nil {
		return 0
	}
	if s.containers[c] == 0 {
		entry := Container{Kind: "executor", Name: c.Name, Parent: s.container(c.Parent)}
		if c.Scope != nil {
			entry.Kind, entry.Owner = "scope", c.Owner.ID()
		}
		entry.ID = len(s.Containers) + 1
		s.containers[c], s.Containers = entry.ID, append(s.Containers, entry)
	}
	return s.containers[c]
}

func largestFirst(groups map[groupKey]*Group) []*Group {
	return slices.SortedFunc(maps.Values(groups), func(a, b *Group) int {
		x, y := a.Stack.Site(), b.Stack.Site()
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.State, b.State), cmp.Compare(x.Function, y.Function), x.Line-y.Line)
	})
}
