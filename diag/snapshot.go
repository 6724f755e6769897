package diag

import (
	"cmp"
	"fmt"
	"maps"
	"runtime"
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

// dissolved reports whether a thread of c has ended since c was found. The holder of
// a lock may have ended long ago, and that is worth knowing.
func (s *snapshot) dissolved(c chain.Chain) bool {
	for i, l := range c.Links {
		if s.ended[l.Thread] == nil {
			continue
		}
		if l.Resource != nil {
			return true
		}
		lock, isLock := c.Links[i-1].Resource.(thread.Lock)
		return !isLock || lock.Holder() != l.Thread
	}
	return false
}

// fillAbandoners adds the threads that ended holding a lock that is wanted.
func (s *snapshot) fillAbandoners(chains []chain.Chain) {
	for _, c := range chains {
		last := c.Links[len(c.Links)-1].Thread
		if entry := s.ended[last]; entry != nil && entry.Group == nil {
			s.fill(entry, last, sighting{Glimpse: thread.Glimpse{State: weft.StateTerminated}}, groupKey{})
		}
	}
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

func (s *snapshot) link(chains []chain.Chain) {
	s.Chains = make([]Chain, len(chains))
	for i, c := range chains {
		entry := &s.Chains[i]
		entry.Kind = c.Kind
		for _, l := range c.Links {
			entry.Threads = append(entry.Threads, s.Thread(l.Thread.ID()))
			if l.Resource != nil {
				entry.Resources = append(entry.Resources, s.describe(l.Resource))
			}
		}
	}
}

func largestFirst(groups map[groupKey]*Group) []*Group {
	return slices.SortedFunc(maps.Values(groups), func(a, b *Group) int {
		x, y := a.Stack.Site(), b.Stack.Site()
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.State, b.State), cmp.Compare(x.Function, y.Function), x.Line-y.Line)
	})
}
