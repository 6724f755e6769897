// Package chain finds lock chains: who waits for whom, over locks, monitors, joins
// and futures.
//
// Each thread waits for at most one other, so the waits form trees, whose roots
// are either threads that wait for nobody or cycles. The longest way to such a
// thread is an open chain, a cycle is a deadlocked one, and every other branch is
// a blocked chain, which ends at a thread of another.
package chain

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/weft/weft/internal/thread"
)

// A Kind says how a chain ends.
type Kind string

// The kinds of chain.
const (
	Open       Kind = "open"       // at a thread that waits for no other
	Deadlocked Kind = "deadlocked" // at its own first thread
	Blocked    Kind = "blocked"    // at a thread of another chain
)

// A Link is a thread, and what it waits for that the next link's thread holds.
type Link struct {
	Thread   *thread.Thread
	Resource thread.Resource // nil in the last link, unless the chain is Deadlocked
}

// A Chain is a line of threads, each waiting for the next.
type Chain struct {
	Kind  Kind
	Links []Link
}

// String gives the chain in a line for each thread.
func (c Chain) String() string { return c.Text((*thread.Thread).String, thread.Describe) }

// Text is String with the caller's names for threads and resources.
func (c Chain) Text(name func(*thread.Thread) string, describe func(thread.Resource) string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s chain:", c.Kind)
	for _, l := range c.Links {
		fmt.Fprintf(&b, "\n\t%s", name(l.Thread))
		if l.Resource != nil {
			fmt.Fprintf(&b, " waits for %s, held by", describe(l.Resource))
		}
	}
	if c.Kind == Deadlocked {
		fmt.Fprintf(&b, "\n\t%s", name(c.Links[0].Thread))
	}
	return b.String()
}

type node struct {
	Link
	next    *node // the holder; nil for a head
	timed   bool
	order   int   // in which it was met
	waiters int   // those that have it as next, and are not yet ranked
	height  int   // the length of the longest line of waiters behind it
	longest *node // the first of that line
	inCycle bool
}

// Find returns the chains that the given threads are in: the deadlocked, the
// blocked, and then the open. The result depends on the order of threads, and not
// on their addresses or IDs. The threads may be running.
func Find(threads iter.Seq[*thread.Thread]) []Chain {
	nodes := link(threads)
	var chains []Chain
	for _, cycle := range cycles(nodes) {
		// A cycle that a deadline will break, or that was never there all at once, is
		// cut open.
		if cut := slices.IndexFunc(cycle, func(n *node) bool { return n.timed }); cut >= 0 || !confirm(cycle) {
			cycle[max(cut, 0)].next = nil
			continue
		}
		c := Chain{Kind: Deadlocked}
		for _, n := range cycle {
			n.inCycle = true
			c.Links = append(c.Links, n.Link)
		}
		chains = append(chains, c)
	}
	for _, leaf := range rank(nodes) {
		chains = append(chains, branch(leaf))
	}
	precedence := map[Kind]int{Deadlocked: 0, Blocked: 1, Open: 2}
	slices.SortStableFunc(chains, func(a, b Chain) int { return cmp.Compare(precedence[a.Kind], precedence[b.Kind]) })
	return chains
}

// waitOf returns what t is parked on and who holds that, or nils.
func waitOf(t *thread.Thread) (r thread.Resource, holder *thread.Thread, timed bool) {
	if g := t.Glimpse(0); g.Parked() {
		if r = t.Resource(); r != nil {
			if holder = r.Holder(); holder != nil {
				return r, holder, g.Timed
			}
		}
	}
	return nil, nil, false
}

// link returns a node for each thread that waits for another, or is waited for.
func link(threads iter.Seq[*thread.Thread]) (nodes []*node) {
	known := map[*thread.Thread]*node{}
	for t := range threads {
		for waiter := (*node)(nil); t != nil; {
			r, holder, timed := waitOf(t)
			if waiter == nil && holder == nil {
				break
			}
			n, met := known[t]
			if !met {
				n = &node{Link: Link{t, r}, timed: timed, order: len(nodes)}
				known[t], nodes = n, append(nodes, n)
			}
			if waiter != nil {
				waiter.next = n
			}
			if met {
				break
			}
			waiter, t = n, holder
		}
	}
	return nodes
}

func cycles(nodes []*node) (found [][]*node) {
	reachedFrom := make([]*node, len(nodes))
	for _, start := range nodes {
		n := start
		for ; n != nil && reachedFrom[n.order] == nil; n = n.next {
			reachedFrom[n.order] = start
		}
		if n != nil && reachedFrom[n.order] == start {
			cycle := []*node{n}
			for m := n.next; m != n; m = m.next {
				cycle = append(cycle, m)
			}
			found = append(found, cycle)
		}
	}
	return found
}

var watching sync.Mutex

// confirm reports whether every thread of the cycle stayed parked while all its links
// were read again. A parked thread releases nothing, so they then held at one instant.
func confirm(cycle []*node) bool {
	watching.Lock()
	defer watching.Unlock()
	all := func(holds func(*node) bool) bool {
		return !slices.ContainsFunc(cycle, func(n *node) bool { return !holds(n) })
	}
	return all(func(n *node) bool { return n.Thread.Watch() }) &&
		all(func(n *node) bool {
			r, holder, timed := waitOf(n.Thread)
			return r == n.Resource && holder == n.next.Thread && !timed
		}) &&
		all(func(n *node) bool { return n.Thread.Undisturbed() })
}

// rank sets each node's longest, and returns the waiters that nobody waits for.
func rank(nodes []*node) (leaves []*node) {
	for _, n := range nodes {
		if n.next != nil {
			n.next.waiters++
		}
	}
	for _, n := range nodes {
		if n.waiters == 0 && n.next != nil {
			leaves = append(leaves, n)
		}
	}
	for _, n := range leaves {
		for holder := n.next; holder != nil && !holder.inCycle; n, holder = holder, holder.next {
			if n.height >= holder.height {
				holder.height, holder.longest = n.height+1, n
			}
			if holder.waiters--; holder.waiters > 0 {
				break
			}
		}
	}
	return leaves
}

// branch follows a leaf to a head, or until it meets a longer line or a cycle.
func branch(n *node) Chain {
	c := Chain{Kind: Open}
	for ; n.next != nil && c.Kind == Open; n = n.next {
		c.Links = append(c.Links, n.Link)
		if n.next.longest != n {
			c.Kind = Blocked
		}
	}
	c.Links = append(c.Links, Link{Thread: n.Thread})
	return c
}
