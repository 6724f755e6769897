//go:build unix

package wnet

import (
	"cmp"
	"net"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/weft/weft/park"
)

const defaultKeepAlive = 15 * time.Second

type listener struct {
	s         socket
	keepAlive time.Duration
	inherits  bool // no connection is queued from before its options were set
	lastLocal atomic.Pointer[net.TCPAddr]
	path      atomic.Pointer[string] // of a Unix socket that Close is to remove
}

func (l *listener) Accept() (net.Conn, error) {
	var fd int
	var peer syscall.Sockaddr
	var inherited bool
	err := l.s.fd.Call(park.Reading, func(listening int) (err error) {
		for {
			// A connection that was reset while it queued is no fault of the listener's.
			if fd, peer, err = accept(listening); err != syscall.ECONNABORTED {
				l.inherits = l.inherits || inheritsOptions && err == syscall.EAGAIN
				inherited = l.inherits
				return err
			}
		}
	})
	if err != nil {
		return nil, l.s.fail("accept", "accept", err)
	}
	network := l.s.local.Network()
	c, s, class := newConn(network)
	s.local, s.remote = l.s.local, peerOf(network, peer)
	if bound, ok := s.local.(*net.TCPAddr); ok {
		if bound.IP.IsUnspecified() {
			s.local = l.localAddress(fd)
		}
		if !inherited {
			l.setTCPOptions(fd)
		}
	}
	if err := s.fd.Init(fd, class); err != nil {
		return nil, l.s.fail("accept", "", err)
	}
	return c, nil
}

// localAddress returns the address at which a connection reached a listener that has
// several. It is usually the last one's, and then they share it.
func (l *listener) localAddress(fd int) net.Addr {
	name, err := syscall.Getsockname(fd)
	if err != nil {
		return l.s.local
	}
	a := addressOf("tcp", name).(*net.TCPAddr)
	if last := l.lastLocal.Load(); last != nil && last.IP.Equal(a.IP) && last.Port == a.Port && last.Zone == a.Zone {
		return last
	}
	l.lastLocal.Store(a)
	return a
}

// setTCPOptions sets what package net does on an accepted connection. As there, an
// option that is refused is done without.
func (l *listener) setTCPOptions(fd int) {
	syscall.SetsockoptInt(fd, syscall.IPPROTO_TCP, syscall.TCP_NODELAY, 1)
	if l.keepAlive >= 0 {
		syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_KEEPALIVE, 1)
		setKeepAliveTimes(fd, seconds(cmp.Or(l.keepAlive, defaultKeepAlive)), seconds(defaultKeepAlive))
	}
}

func seconds(d time.Duration) int { return int((d + time.Second - 1) / time.Second) }

func (l *listener) Close() error {
	// First, while the path cannot yet be somebody else's.
	if path := l.path.Swap(nil); path != nil {
		syscall.Unlink(*path)
	}
	return l.s.Close()
}

func (l *listener) Addr() net.Addr                        { return l.s.local }
func (l *listener) SetDeadline(t time.Time) error         { return l.s.SetReadDeadline(t) }
func (l *listener) SyscallConn() (syscall.RawConn, error) { return l.s.SyscallConn() }
