package diag

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/event"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/stack"
)

// mostScopes bounds the names that are remembered of dropped continuations' scopes.
const mostScopes = 100

// lost remembers what the collector has freed, since nothing else does.
var lost struct {
	sync.Mutex
	dropped   map[string]int64 // continuations, by scope
	reclaimed []Leak
}

func noteDropped(e event.Event) {
	lost.Lock()
	defer lost.Unlock()
	if lost.dropped == nil {
		lost.dropped = map[string]int64{}
	}
	if lost.dropped[e.Name] == 0 && len(lost.dropped) >= mostScopes {
		e.Name = "(others)"
	}
	lost.dropped[e.Name]++
}

func droppedLeaks() (leaks []Leak) {
	lost.Lock()
	defer lost.Unlock()
	for _, scope := range slices.Sorted(maps.Keys(lost.dropped)) {
		leaks = append(leaks, Leak{Kind: LeakDropped, Count: lost.dropped[scope], Scope: scope})
	}
	return leaks
}

func reclaimedLeaks() []Leak {
	lost.Lock()
	defer lost.Unlock()
	return slices.Clone(lost.reclaimed)
}

// reclaim lets the collector free the frozen threads that nothing refers to.
func reclaim() {
	stack.Compact()
	listing.Lock()
	defer listing.Unlock()
	suspects, findings := chooseSuspects()
	thread.Reclaim(suspects, func(i int) { findings[i].Count++ })

	lost.Lock()
	defer lost.Unlock()
	for _, found := range findings {
		if found.Count == 0 {
			continue
		}
		same := func(l Leak) bool {
			return l.Site == found.Site && l.CreatedAt == found.CreatedAt && slices.Equal(l.Stack, found.Stack)
		}
		if i := slices.IndexFunc(lost.reclaimed, same); i >= 0 {
			lost.reclaimed[i].Count += found.Count
		} else {
			lost.reclaimed = append(lost.reclaimed, *found)
		}
		found.Count = 0 // many suspects share it
	}
	slices.SortStableFunc(lost.reclaimed, func(a, b Leak) int { return cmp.Compare(b.Count, a.Count) })
}

// chooseSuspects also returns what to report of each. It is a function of its own so
// that no pointer to a thread outlives it.
//
//go:noinline
func chooseSuspects() (suspects []thread.Suspect, findings []*Leak) {
	var trace stack.Trace
	table, shared := newStackTable(), map[groupKey]*Leak{}
	for t := range thread.All() {
		// One that waits for another stays, to be seen in its chain.
		if r := t.Resource(); !t.Stack().Frozen() || r != nil && r.Holder() != nil {
			continue
		}
		trace.Read(t.Stack(), func() {
			key := groupKey{entry: t.Entry(), stack: table.resolve(trace.PCs)}
			if t.State() != weft.StateWaiting || trace.FrozenBytes == 0 || !wokenByReference(key.stack.Operation()) {
				return
			}
			suspect, ok := t.Suspect(&trace)
			if !ok {
				return
			}
			if origin := t.Origin(); origin != nil {
				key.createdAt = table.site(origin.Stack)
			}
			if shared[key] == nil {
				shared[key] = &Leak{Kind: LeakUnreachable, Site: table.entry(key.entry), Stack: *key.stack, CreatedAt: *cmp.Or(key.createdAt, new(Frame))}
			}
			suspects, findings = append(suspects, suspect), append(findings, shared[key])
		})
	}
	return suspects, findings
}

// wokenByReference is false of I/O, where the kernel may be using a thread's memory.
func wokenByReference(operation string) bool {
	return strings.HasPrefix(operation, "weft.") || strings.HasPrefix(operation, "wsync.") || strings.HasPrefix(operation, "task.")
}
