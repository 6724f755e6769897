package sim

import (
	"fmt"
	"slices"
	"time"
)

// A Link is how the network treats what one node sends to another.
type Link struct {
	// Each packet takes between MinDelay and MaxDelay, so datagrams can overtake one another.
	MinDelay, MaxDelay time.Duration
	// Loss is the probability that a packet is lost. A stream sends it again, later.
	Loss float64
	// Duplicate is the probability that a datagram arrives twice.
	Duplicate float64
	// Fragment is the probability that a piece of a stream is cut in two at a random
	// point, which finds code that takes one Read for one Write.
	Fragment float64
}

var (
	defaultLink = Link{MinDelay: 100 * time.Microsecond, MaxDelay: time.Millisecond}
	loopback    = Link{MinDelay: 10 * time.Microsecond, MaxDelay: 50 * time.Microsecond}
)

func (l Link) check() {
	probability := func(p float64) bool { return 0 <= p && p <= 1 }
	if l.MinDelay < 0 || l.MaxDelay < l.MinDelay || !probability(l.Loss) || !probability(l.Duplicate) || !probability(l.Fragment) {
		panic(fmt.Sprintf("sim: a Link needs 0 <= MinDelay <= MaxDelay, and probabilities from 0 to 1: %+v", l))
	}
}

// A route is one direction between two nodes.
type route struct{ from, to *Node }

type network struct {
	nodes  []*Node
	byName map[string]*Node // in lower case
	link   Link
	links  map[route]Link
	cuts   []func(route) bool
}

// SetLinks sets the link between any two nodes that have none of their own. At first
// it takes 0.1 to 1 ms and has no faults. A node's traffic with itself is not affected.
func SetLinks(l Link) {
	l.check()
	current("SetLinks").net.link = l
}

// SetLink sets the link in one direction. With to equal to n, that is its loopback.
func (n *Node) SetLink(to *Node, l Link) {
	l.check()
	n.check("SetLink")
	to.check("SetLink")
	if n.sim.net.links == nil {
		n.sim.net.links = map[route]Link{}
	}
	n.sim.net.links[route{n, to}] = l
}

// Partition cuts the given nodes off from all the others, in both directions, until
// Heal. Packets that are on their way are lost too. Partitions add up.
func Partition(side ...*Node) {
	net := &current("Partition").net
	for _, n := range side {
		n.check("Partition")
	}
	side = slices.Clone(side)
	net.cuts = append(net.cuts, func(r route) bool { return slices.Contains(side, r.from) != slices.Contains(side, r.to) })
}

// Cut loses what n sends to one other node, until Heal. The way back still works.
func (n *Node) Cut(to *Node) {
	n.check("Cut")
	to.check("Cut")
	n.sim.net.cuts = append(n.sim.net.cuts, func(r route) bool { return r == route{n, to} })
}

// Heal undoes every Partition and Cut.
func Heal() { current("Heal").net.cuts = nil }

func (r route) link() Link {
	net := &r.from.sim.net
	if l, ok := net.links[r]; ok {
		return l
	} else if r.from == r.to {
		return loopback
	}
	return net.link
}

func (r route) delay() time.Duration {
	l := r.link()
	return l.MinDelay + time.Duration(r.from.sim.chance.below(uint64(l.MaxDelay-l.MinDelay)+1))
}

func (r route) cut() bool {
	return slices.ContainsFunc(r.from.sim.net.cuts, func(cut func(route) bool) bool { return cut(r) })
}

// carries decides whether a packet that is due now gets through.
func (r route) carries() bool {
	return r.to.Up() && !r.cut() && !r.from.sim.chance.happens(r.link().Loss)
}
