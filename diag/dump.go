package diag

import (
	"cmp"
	"slices"
	"sort"
	"strconv"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/chain"
)

// A Dump is a program's threads. Each entry is consistent in itself, but the whole is
// not of one instant. Entries share their slices and maps, which must not be changed.
type Dump struct {
	Process Info
	Time    time.Time
	// Threads, in order of ID, has the live virtual and platform threads. It also has
	// the plain goroutines that wait in weft, hold a lock or own a scope, and any
	// thread that ended holding a lock that others want.
	Threads []Thread
	// Chains has the deadlocked, then the blocked, then the open.
	Chains []Chain
	// Groups are those of Threads, the largest first.
	Groups []*Group
	// Containers are the scopes and executors. A parent comes before its children.
	Containers []Container
	// Goroutines are the rest of the program's.
	Goroutines []*Group
	// Notes say what was left out, and why.
	Notes []string
}

// A Thread is one entry of a dump. Its State and Stack are in its Group.
type Thread struct {
	ID     uint64 `json:"id"`
	Name   string `json:"name,omitempty"`
	*Group `json:"-"`
	Place  Place `json:"place,omitempty"`
	// Carrier is set while it is mounted.
	Carrier  string `json:"carrier,omitempty"`
	WaitsFor string `json:"waitsFor,omitempty"`
	// Holder is the ID of the thread that has what it waits for, or 0.
	Holder uint64 `json:"holder,omitempty"`
	// Waited is the least that it can have been in this wait.
	Waited time.Duration `json:"waited,omitempty"`
	// Holds has its monitors and reentrant locks, and any other that has a waiter.
	Holds  []string          `json:"holds,omitempty"`
	Labels map[string]string `json:"labels,omitempty"` // pprof's
	// Creator is the ID of the thread that started it, with track=all.
	Creator uint64 `json:"creator,omitempty"`
	// Container is the ID of its scope or executor, or 0.
	Container int `json:"container,omitempty"`
}

// String returns, for example, `#28 "worker"`.
func (t *Thread) String() string {
	id := "#" + strconv.FormatUint(t.ID, 10)
	if t.Name == "" {
		return id
	}
	return id + " " + strconv.QuoteToGraphic(t.Name)
}

// A Group is what threads with identical stacks have in common.
type Group struct {
	Count int        `json:"count"`
	Kind  ThreadKind `json:"kind"`
	State weft.State `json:"state"`
	// GoState is what Go says of a thread that is blocked in one of Go's own
	// ways, such as "chan receive". To weft it is runnable.
	GoState string `json:"goState,omitempty"`
	Pinned  bool   `json:"pinned,omitempty"` // it waits on its OS thread
	// Entry is the function that it was started with.
	Entry Frame `json:"entry,omitzero"`
	// CreatedAt is where that was done, with track=all.
	CreatedAt Frame `json:"createdAt,omitzero"`
	// Stack is empty for a thread that has not begun, or that never held still.
	Stack Stack `json:"stack,omitempty"`
}

// Status returns the state, and what else is known of how the threads wait.
func (g *Group) Status() string {
	switch {
	case g.Pinned:
		return g.State.String() + ", pinned"
	case g.GoState != "":
		return "in Go: " + g.GoState
	}
	return g.State.String()
}

// A ThreadKind says what a thread is.
type ThreadKind string

// The kinds of thread.
const (
	Virtual   ThreadKind = "virtual"
	Platform  ThreadKind = "platform"
	Goroutine ThreadKind = "goroutine" // one that weft did not start
)

// A Place says where a thread's stack is.
type Place string

// The places.
const (
	Unstarted   Place = "unstarted" // it is queued, and has no stack yet
	Mounted     Place = "mounted"   // on a carrier
	Resident    Place = "resident"  // suspended, on a host
	Frozen      Place = "frozen"    // suspended, on the heap
	OnGoroutine Place = "goroutine" // left to Go's scheduler
)

// A ChainKind says how a chain ends.
type ChainKind = chain.Kind

// The kinds of chain.
const (
	Open       = chain.Open       // at a thread that waits for no other
	Deadlocked = chain.Deadlocked // nowhere: the last thread waits for the first
	Blocked    = chain.Blocked    // at a thread of another chain
)

// A Chain is a line of threads, each waiting for the next to release a lock, to end,
// or to settle a future. A cycle that a timeout will break is cut open there.
type Chain struct {
	Kind    ChainKind
	Threads []*Thread
	// Resources[i] is what Threads[i] waits for. The last thread has one only in a
	// deadlocked chain.
	Resources []string
}

// A Container is a structured scope or an executor.
type Container struct {
	ID      int    `json:"id"`   // within this dump, from 1
	Kind    string `json:"kind"` // "scope" or "executor"
	Name    string `json:"name,omitempty"`
	Parent  int    `json:"parent,omitempty"`
	Owner   uint64 `json:"owner,omitempty"` // the thread that opened the scope
	Threads int    `json:"threads"`         // directly in it
}

// Thread returns the thread with that ID, or nil.
func (d *Dump) Thread(id uint64) *Thread {
	// Not slices.BinarySearchFunc, which would copy each entry that it compares.
	if i, found := sort.Find(len(d.Threads), func(i int) int { return cmp.Compare(id, d.Threads[i].ID) }); found {
		return &d.Threads[i]
	}
	return nil
}

// Deadlocks returns the deadlocked chains.
func (d *Dump) Deadlocks() []Chain {
	return slices.DeleteFunc(slices.Clone(d.Chains), func(c Chain) bool { return c.Kind != Deadlocked })
}

// String returns, for example, `scope 3 "fetch"`.
func (c Container) String() string {
	id := c.Kind + " " + strconv.Itoa(c.ID)
	if c.Name == "" {
		return id
	}
	return id + " " + strconv.QuoteToGraphic(c.Name)
}
