//go:build unix

package wnet

import (
	"net"
	"syscall"

	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/park"
)

// A packetConn is a UDP or Unix datagram socket, connected or not.
type packetConn struct {
	socket
	inet6 bool
}

func (c *packetConn) learnFamily() {
	name, _ := syscall.Getsockname(c.fd.Sysfd())
	_, c.inet6 = name.(*syscall.SockaddrInet6)
}

func (c *packetConn) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	n, err := c.fd.Read(p)
	return n, c.fail("read", "read", err)
}

func (c *packetConn) readStep(b *Buffer, resumed bool) (signals thread.Wait, err error) {
	b.length, signals, err = c.fd.ReadStep(nil, (*lender)(b), resumed)
	return signals, c.fail("read", "read", err)
}

func (c *packetConn) ReadFrom(p []byte) (n int, from net.Addr, err error) {
	var peer syscall.Sockaddr
	err = c.fd.Call(park.Reading, func(fd int) (err error) {
		n, peer, err = syscall.Recvfrom(fd, p, 0)
		return err
	})
	if err != nil {
		return 0, nil, c.fail("read", "recvfrom", err)
	}
	if unix, ok := peer.(*syscall.SockaddrUnix); peer == nil || ok && unix.Name == "" {
		return n, nil, nil
	}
	return n, addressOf(c.local.Network(), peer), nil
}

func (c *packetConn) WriteTo(p []byte, to net.Addr) (int, error) {
	peer, err := sockaddrOf(to, c.local.Network(), c.inet6)
	if c.remote != nil {
		err = net.ErrWriteToConnected
	}
	if err == nil {
		err = c.fd.Call(park.Writing, func(fd int) error { return syscall.Sendto(fd, p, 0, peer) })
	}
	if err != nil {
		failure := c.fail("write", "sendto", err).(*net.OpError)
		failure.Addr = to
		return 0, failure
	}
	return len(p), nil
}
