//go:build unix

package wnet

import (
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/weft/weft/park"
)

func adopt(c net.Conn) (net.Conn, error) {
	switch c.(type) {
	case *tcpConn, *stream, *packetConn:
		return c, nil
	case *net.TCPConn, *net.UDPConn, *net.UnixConn:
	default:
		return nil, cannotAdopt(c)
	}
	adopted, s, class := newConn(c.LocalAddr().Network())
	s.local, s.remote = c.LocalAddr(), c.RemoteAddr()
	if err := s.takeOver(c.(syscall.Conn), class); err != nil {
		return nil, err
	}
	if p, ok := adopted.(*packetConn); ok {
		p.learnFamily()
	}
	c.Close()
	return adopted, nil
}

// newConn returns a connection for that network, with its socket still to be set up.
func newConn(network string) (net.Conn, *socket, park.Class) {
	switch network {
	case "tcp":
		c := new(tcpConn)
		return c, &c.socket, park.TCP
	case "unix", "unixpacket":
		c := new(stream)
		return c, &c.socket, park.Stream
	}
	c := new(packetConn)
	return c, &c.socket, park.Port
}

func adoptPacketConn(c net.PacketConn) (net.PacketConn, error) {
	conn, ok := c.(net.Conn)
	if !ok || c.LocalAddr().Network() == "unix" || c.LocalAddr().Network() == "unixpacket" {
		return nil, cannotAdopt(c)
	}
	adopted, err := adopt(conn)
	if err != nil {
		return nil, err
	}
	return adopted.(net.PacketConn), nil
}

func adoptListener(l net.Listener, keepAlive time.Duration, unlink bool) (net.Listener, error) {
	switch l.(type) {
	case *listener:
		return l, nil
	case *net.TCPListener, *net.UnixListener:
	default:
		return nil, cannotAdopt(l)
	}
	adopted := &listener{keepAlive: keepAlive}
	adopted.s.local = l.Addr()
	if err := adopted.s.takeOver(l.(syscall.Conn), park.Port); err != nil {
		return nil, err
	}
	if unix, ok := l.(*net.UnixListener); ok {
		unix.SetUnlinkOnClose(false)
		if path := l.Addr().String(); unlink && !strings.HasPrefix(path, "@") {
			adopted.path.Store(&path)
		}
	} else if inheritsOptions {
		adopted.setTCPOptions(adopted.s.fd.Sysfd())
	}
	l.Close()
	return adopted, nil
}

func cannotAdopt(socket any) error {
	return fmt.Errorf("wnet: cannot adopt this %T: want a TCP, UDP or Unix socket of package net, of the matching kind", socket)
}

// takeOver gives s a descriptor of its own for c's socket.
func (s *socket) takeOver(c syscall.Conn, class park.Class) error {
	fd, err := park.Duplicate(c)
	if err == nil {
		syscall.SetNonblock(fd, true) // a call of File().Fd() may have undone that
		err = s.fd.Init(fd, class)
	}
	return s.fail("adopt", "", err)
}

func reusePort(c syscall.RawConn) (err error) {
	c.Control(func(fd uintptr) { err = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, optionReusePort, 1) })
	return os.NewSyscallError("setsockopt", err)
}
