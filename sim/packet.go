package sim

import (
	"bytes"
	"net"
	"os"
	"syscall"
)

const (
	largestDatagram = 65507
	mostDatagrams   = 1024 // that a socket holds unread; it drops the rest
)

// A packetConn is a datagram socket, connected or not.
type packetConn struct {
	socket
	inbox []datagram
}

type datagram struct {
	from endpoint
	data []byte
}

// ListenPacket implements simnet.Network.
func (s *simulation) ListenPacket(network, address string) (net.PacketConn, error) {
	var c *packetConn
	p, local, err := s.endpointFor(network, address)
	if err == nil && !local.datagrams() {
		err = net.UnknownNetworkError(network)
	} else if err == nil {
		c, err = p.openPacket(local, endpoint{})
	}
	if err != nil {
		return nil, &net.OpError{Op: "listen", Net: network, Addr: local.addr(), Err: err}
	}
	return c, nil
}

func (p *process) openPacket(local, remote endpoint) (c *packetConn, err error) {
	c = &packetConn{socket: p.newSocket()}
	c.remote = remote
	c.local, err = p.node.bind(local, c)
	return c, err
}

func (c *packetConn) Read(b []byte) (int, error) {
	n, _, err := c.ReadFrom(b)
	return n, err
}

func (c *packetConn) ReadFrom(b []byte) (int, net.Addr, error) {
	if err := c.WaitReadable(); err != nil {
		return 0, nil, err
	}
	d := c.inbox[0]
	c.inbox[0], c.inbox = datagram{}, c.inbox[1:]
	return copy(b, d.data), d.from.addr(), nil
}

// WaitReadable serves wnet.WaitReadable.
func (c *packetConn) WaitReadable() error {
	err := c.enter()
	if err == nil {
		err = c.await(&c.readBy, func() bool { return len(c.inbox) > 0 })
	}
	return c.wrap("read", err)
}

func (c *packetConn) Write(b []byte) (int, error) { return c.write(b, nil) }

func (c *packetConn) WriteTo(b []byte, to net.Addr) (int, error) {
	if c.remote.node != nil {
		return 0, c.wrap("write", net.ErrWriteToConnected)
	}
	return c.write(b, to)
}

func (c *packetConn) write(b []byte, addr net.Addr) (int, error) {
	to, err := c.remote, c.enter()
	if err == nil {
		err = c.await(&c.writeBy, func() bool { return true })
	}
	switch {
	case err != nil:
	case len(b) > largestDatagram:
		err = os.NewSyscallError("sendto", syscall.EMSGSIZE)
	case addr != nil:
		to, err = c.local.node.resolve(c.local.protocol, addr.String())
	case to.node == nil:
		err = os.NewSyscallError("write", syscall.EDESTADDRREQ)
	}
	if err != nil {
		return 0, c.wrap("write", err)
	}
	s, r, d := c.sim, route{c.local.node, to.node}, datagram{c.local, bytes.Clone(b)}
	s.fingerprint.add(uint64(len(b))<<24 | uint64(to.node.index))
	if !r.cut() {
		deliver := func() { d.deliver(r, to) }
		if s.clock.after(r.delay(), deliver); s.chance.happens(r.link().Duplicate) {
			s.clock.after(r.delay(), deliver)
		}
	}
	return len(b), nil
}

func (d datagram) deliver(r route, to endpoint) {
	c, _ := to.node.ports[to].(*packetConn)
	if c != nil && (c.remote.node == nil || c.remote == d.from) && len(c.inbox) < mostDatagrams && r.carries() {
		c.inbox = append(c.inbox, d)
		c.changed()
	}
}

func (c *packetConn) Close() error {
	err := c.close()
	if err == nil {
		delete(c.local.node.ports, c.local)
		c.inbox = nil
	}
	return err
}
