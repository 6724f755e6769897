package sim

import (
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/thread"
)

// A Node is a simulated machine. A thread is on the node of the thread that started
// it, and main is on one named "main". A node's name is also its host name in wnet's
// addresses. Threads on other nodes than main's are not leaks: they just stop when
// main returns.
type Node struct {
	sim     *simulation
	name    string
	index   int
	boot    func()
	process *process

	ports    map[endpoint]any // a *listener or *packetConn
	lastPort int
	streams  []*stream // open, and some that have closed
}

var hostName = regexp.MustCompile(`^[A-Za-z][-\w.]*$`)

// NewNode adds a node to the caller's simulation, and starts boot on it, unless that
// is nil. What boot creates is the node's memory, which a crash loses. What it
// captures from outside serves as its disk.
func NewNode(name string, boot func()) *Node {
	s := current("NewNode")
	if !hostName.MatchString(name) || strings.EqualFold(name, "localhost") {
		panic(fmt.Sprintf("sim: %q cannot be a node's host name", name))
	}
	if s.net.byName[strings.ToLower(name)] != nil {
		panic(fmt.Sprintf("sim: there is already a node named %q", name))
	}
	n := s.addNode(name, boot)
	if boot != nil {
		n.process.start(boot)
	}
	return n
}

func (s *simulation) addNode(name string, boot func()) *Node {
	n := &Node{sim: s, name: name, index: len(s.net.nodes), boot: boot}
	n.process = s.newProcess(n)
	if s.net.byName == nil {
		s.net.byName = map[string]*Node{}
	}
	s.net.nodes, s.net.byName[strings.ToLower(name)] = append(s.net.nodes, n), n
	return n
}

// CurrentNode returns the node that the caller is on.
func CurrentNode() *Node { return current("CurrentNode").current.process.node }

// String returns n's name.
func (n *Node) String() string { return n.name }

// IP returns n's address: 10.0.0.1 for main, and on from there.
func (n *Node) IP() netip.Addr {
	i := n.index + 1
	return netip.AddrFrom4([4]byte{10, byte(i >> 16), byte(i >> 8), byte(i)})
}

// UDPAddr returns the address of one of n's ports, for WriteTo.
func (n *Node) UDPAddr(port int) *net.UDPAddr { return &net.UDPAddr{IP: n.IP().AsSlice(), Port: port} }

// Up reports whether n is running.
func (n *Node) Up() bool { return !n.process.crashed }

// Go starts a thread on n. If n is down, or crashes, the thread never ends.
func (n *Node) Go(fn func()) *weft.Thread {
	if n.check("Go"); fn == nil {
		panic("sim: Node.Go needs a function")
	}
	return (*weft.Thread)(n.process.start(fn))
}

// Crash cuts n's power. Its threads stop where they are and its sockets vanish, with
// no word to their peers. No deferred call runs until the whole run is over. Crash
// does not return to a caller that is on n.
func (n *Node) Crash() {
	n.check("Crash")
	n.crash()
	n.sim.stopIfCrashed()
}

// Restart crashes n if it is up, and then starts its boot function afresh.
func (n *Node) Restart() {
	n.check("Restart")
	n.crash()
	n.process = n.sim.newProcess(n)
	if n.boot != nil {
		n.sim.quietly(func() { n.process.start(n.boot) })
	}
	n.sim.stopIfCrashed()
}

func (n *Node) check(method string) {
	if current("Node."+method) != n.sim {
		panic("sim: node " + n.name + " belongs to another run")
	}
}

func (n *Node) crash() {
	if n.index == 0 {
		panic("sim: main's node cannot crash")
	}
	n.sim.fingerprint.add(uint64(n.index))
	n.process.crashed = true
	for _, c := range n.streams {
		c.vanish()
	}
	n.ports, n.streams = nil, nil
}

func (s *simulation) stopIfCrashed() {
	for a := s.current; a.process.crashed; {
		a.thread.Await(thread.Wakeup)
	}
}

// quietly calls fn, which wakes threads, without letting them run in the middle of it.
func (s *simulation) quietly(fn func()) {
	was := s.undisturbed
	s.undisturbed = true
	fn()
	s.undisturbed = was
}
