package diag

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/plain"
)

// A LeakKind says what was found.
type LeakKind string

// The kinds of leak.
const (
	LeakDeadlocked  LeakKind = "deadlocked"  // threads in a deadlock, or waiting behind one
	LeakAbandoned   LeakKind = "abandoned"   // threads waiting for a lock whose holder ended
	LeakUnreachable LeakKind = "unreachable" // parked threads that nothing referred to
	LeakDropped     LeakKind = "dropped"     // continuations that were collected unclosed
	LeakThreads     LeakKind = "threads"     // a function whose live threads keep growing
	LeakHeap        LeakKind = "heap"        // an allocation site whose live bytes keep growing
)

// A Leak is one finding.
type Leak struct {
	Kind  LeakKind `json:"kind"`
	Count int64    `json:"count"` // threads, continuations or objects
	Bytes int64    `json:"bytes,omitempty"`
	// Site is the threads' function, or where the objects were allocated.
	Site Frame `json:"site,omitzero"`
	// CreatedAt is where the threads were started, with track=all.
	CreatedAt Frame  `json:"createdAt,omitzero"`
	Scope     string `json:"scope,omitempty"` // of dropped continuations
	// Stack is where most of the threads wait, or that of the allocation.
	Stack Stack `json:"stack,omitempty"`
	// Trend has the count of threads, or the bytes, at each sample.
	Trend []int64 `json:"trend,omitempty"`
}

// String sums the leak up in a line.
func (l Leak) String() string {
	threads := plain.Count(l.Count, "thread")
	if l.Site.Function != "" {
		threads += " of " + plain.Text(l.Site.name())
	}
	var first int64
	if len(l.Trend) > 0 {
		first = l.Trend[0]
	}
	switch l.Kind {
	case LeakDeadlocked:
		return threads + " can never wake: in a deadlock, or behind one"
	case LeakAbandoned:
		return threads + " can never wake: behind a lock whose holder has ended"
	case LeakUnreachable:
		return threads + " could never wake: unreachable, and now collected"
	case LeakDropped:
		return fmt.Sprintf("%s of scope %q dropped unclosed", plain.Count(l.Count, "continuation"), l.Scope)
	case LeakThreads:
		return fmt.Sprintf("%s, and growing: there were %d", threads, first)
	case LeakHeap:
		return fmt.Sprintf("%s allocated by %s, and growing: there were %s", plain.Bytes(l.Bytes), plain.Text(l.Site.name()), plain.Bytes(first))
	}
	return plain.Text(string(l.Kind)) + ": " + threads
}

// A LeakReport is the leaks that were found, the certain ones first.
type LeakReport struct {
	Watched time.Duration `json:"watched"`
	Leaks   []Leak        `json:"leaks"`
}

// String returns the report as text.
func (r *LeakReport) String() string {
	var b strings.Builder
	r.WriteText(&b)
	return b.String()
}

// WriteText writes the report for a person.
func (r *LeakReport) WriteText(w io.Writer) error {
	p := plain.NewPrinter(w)
	p.Printf("%s found in %v.\n", plain.Count(len(r.Leaks), "leak"), plain.Duration(r.Watched))
	for _, l := range r.Leaks {
		p.Printf("\n%v\n", l)
		g := Group{CreatedAt: l.CreatedAt, Stack: l.Stack}
		if l.Kind != LeakHeap {
			g.Entry = l.Site
		}
		g.printStack(p, "    ")
	}
	return p.Flush()
}

// LeakOptions change how leaks are looked for.
type LeakOptions struct {
	// Over is how long to watch for growth. The default is 5 s.
	Over time.Duration `json:"over,omitempty"`
	// Reclaim also finds the frozen threads that nothing could wake because nothing
	// refers to them, in the only way there is: it lets the collector free them. That
	// frees what only they held too, and so may close their files. Their deferred
	// calls do not run.
	Reclaim bool `json:"reclaim,omitempty"`
}

// FindLeaks watches this program for a while, with a collection before each of eight
// samples. Growth is a sign and not a proof: a cache that is filling grows too.
func FindLeaks(ctx context.Context, o LeakOptions) (*LeakReport, error) {
	if o.Over < 0 {
		return nil, fmt.Errorf("diag: cannot watch for %v", o.Over)
	}
	began, detector := time.Now(), new(growth)
	before := stuckThreads(SnapshotWith(DumpOptions{ChainsOnly: true}))
	for i := range leastSamples {
		due := began.Add(cmp.Or(o.Over, 5*time.Second) / (leastSamples - 1) * time.Duration(i))
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(time.Until(due)):
		}
		runtime.GC()
		detector.sample()
	}
	d := Snapshot()
	leaks := slices.Concat(stuckLeaks(d, before), droppedLeaks(), detector.leaks(d))
	if o.Reclaim {
		reclaim()
	}
	return &LeakReport{time.Since(began), orEmpty(append(reclaimedLeaks(), leaks...))}, nil
}

// stuckThreads says why each thread that can never wake cannot.
func stuckThreads(d *Dump) map[uint64]LeakKind {
	waiters := map[*Thread][]*Thread{}
	for _, c := range d.Chains {
		for i := range c.Resources {
			holder := c.Threads[(i+1)%len(c.Threads)]
			waiters[holder] = append(waiters[holder], c.Threads[i])
		}
	}
	stuck := map[uint64]LeakKind{}
	spread := func(from *Thread, kind LeakKind) {
		for holders := []*Thread{from}; len(holders) > 0; holders = holders[1:] {
			for _, t := range waiters[holders[0]] {
				if stuck[t.ID] == "" && t.State != weft.StateTimedWaiting {
					stuck[t.ID], holders = kind, append(holders, t)
				}
			}
		}
	}
	for _, c := range d.Chains {
		if last := c.Threads[len(c.Threads)-1]; c.Kind == Deadlocked {
			spread(last, LeakDeadlocked)
		} else if c.Kind == Open && last.State == weft.StateTerminated && len(last.Holds) > 0 {
			spread(last, LeakAbandoned)
		}
	}
	return stuck
}

// stuckLeaks believes in an abandoned lock only if it has been so since before: a
// holder may just have unlocked and ended while the dump was taken.
func stuckLeaks(d *Dump, before map[uint64]LeakKind) (leaks []Leak) {
	type key struct {
		kind  LeakKind
		group *Group
	}
	counts := map[key]int64{}
	for id, kind := range stuckThreads(d) {
		if t := d.Thread(id); kind == LeakDeadlocked || before[id] == kind && t.Waited > 0 {
			counts[key{kind, t.Group}]++
		}
	}
	for _, kind := range []LeakKind{LeakDeadlocked, LeakAbandoned} {
		for _, g := range d.Groups {
			if n := counts[key{kind, g}]; n > 0 {
				leaks = append(leaks, Leak{Kind: kind, Count: n, Site: g.Entry, CreatedAt: g.CreatedAt, Stack: g.Stack})
			}
		}
	}
	return leaks
}
