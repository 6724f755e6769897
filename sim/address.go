package sim

import (
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// An endpoint is where a socket is bound. There is one address to a node, so the
// wildcard, loopback and the node's own IP are all the same.
type endpoint struct {
	node     *Node
	protocol string // tcp, udp, unix or unixgram
	port     int
	path     string
}

var protocols = map[string]string{
	"tcp": "tcp", "tcp4": "tcp", "tcp6": "tcp", "udp": "udp", "udp4": "udp", "udp6": "udp",
	"unix": "unix", "unixgram": "unixgram",
}

func (e endpoint) datagrams() bool { return e.protocol == "udp" || e.protocol == "unixgram" }
func (e endpoint) unix() bool      { return e.protocol == "unix" || e.protocol == "unixgram" }

func (e endpoint) addr() net.Addr {
	switch {
	case e.node == nil:
		return nil
	case e.unix():
		return &net.UnixAddr{Net: e.protocol, Name: e.path}
	case e.datagrams():
		return e.node.UDPAddr(e.port)
	}
	return &net.TCPAddr{IP: e.node.IP().AsSlice(), Port: e.port}
}

// resolve finds an address as n sees it.
func (n *Node) resolve(network, address string) (endpoint, error) {
	e := endpoint{node: n, protocol: protocols[network]}
	if e.protocol == "" {
		return endpoint{}, net.UnknownNetworkError(network)
	}
	if e.unix() {
		e.path = address
		return e, nil
	}
	if address == "" {
		return e, nil
	}
	host, service, err := net.SplitHostPort(address)
	if err != nil {
		return endpoint{}, err
	}
	port, err := strconv.ParseUint(service, 10, 16)
	if err != nil && service != "" {
		return endpoint{}, &net.AddrError{Err: "invalid port", Addr: service}
	}
	e.port = int(port)
	if e.node, err = n.lookUp(host); err != nil {
		return endpoint{}, err
	}
	return e, nil
}

func (n *Node) lookUp(host string) (*Node, error) {
	if named := n.sim.net.byName[strings.ToLower(host)]; named != nil {
		return named, nil
	}
	ip, err := netip.ParseAddr(host)
	switch ip = ip.Unmap(); {
	case host == "" || strings.EqualFold(host, "localhost") || ip.IsLoopback() || ip.IsUnspecified():
		return n, nil
	case err != nil:
		return nil, &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
	case ip.Is4():
		b := ip.As4()
		if i := int(b[1])<<16 | int(b[2])<<8 | int(b[3]); b[0] == 10 && i > 0 && i <= len(n.sim.net.nodes) {
			return n.sim.net.nodes[i-1], nil
		}
	}
	return nil, os.NewSyscallError("connect", syscall.EHOSTUNREACH)
}

const firstEphemeral, ephemeralPorts = 32768, 28232

// ephemeral fills in a port, or a name, that n has nothing bound to.
func (n *Node) ephemeral(e endpoint) (endpoint, error) {
	for range ephemeralPorts {
		n.lastPort++
		if port := firstEphemeral + n.lastPort%ephemeralPorts; e.unix() {
			e.path = "@" + strconv.Itoa(port)
		} else {
			e.port = port
		}
		if n.ports[e] == nil {
			return e, nil
		}
	}
	return e, os.NewSyscallError("bind", syscall.EADDRINUSE)
}

// bind gives e, or if that names no port a free one, to a socket.
func (n *Node) bind(e endpoint, socket any) (_ endpoint, err error) {
	switch {
	case e.node != n:
		err = os.NewSyscallError("bind", syscall.EADDRNOTAVAIL)
	case e.port == 0 && e.path == "":
		e, err = n.ephemeral(e)
	case n.ports[e] != nil:
		err = os.NewSyscallError("bind", syscall.EADDRINUSE)
	}
	if err == nil {
		if n.ports == nil {
			n.ports = map[endpoint]any{}
		}
		n.ports[e] = socket
	}
	return e, err
}
