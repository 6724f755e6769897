//go:build unix

package wnet

import (
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/park"
)

// A socket is what every sort of connection has in common.
type socket struct {
	fd            park.FD
	local, remote net.Addr
}

// fail wraps err as package net does. call names the system call.
//
//go:noinline
func (s *socket) fail(op, call string, err error) error {
	if err == nil {
		return nil
	}
	if errno, ok := err.(syscall.Errno); ok {
		err = os.NewSyscallError(call, errno)
	}
	if s.remote == nil && op != "read" && op != "write" {
		return &net.OpError{Op: op, Net: s.local.Network(), Addr: s.local, Err: err}
	}
	return &net.OpError{Op: op, Net: s.local.Network(), Source: s.local, Addr: s.RemoteAddr(), Err: err}
}

func (s *socket) LocalAddr() net.Addr { return s.local }

func (s *socket) RemoteAddr() net.Addr {
	if packed, ok := s.remote.(*packedAddr); ok {
		return packed.unpack()
	}
	return s.remote
}

func (s *socket) Write(p []byte) (int, error) {
	n, err := s.fd.Write(p)
	if err != nil {
		err = s.fail("write", "write", err)
	}
	return n, err
}

func (s *socket) Close() error { return s.fail("close", "close", s.fd.Close()) }

func (s *socket) SetDeadline(t time.Time) error {
	return s.fail("set", "", s.fd.SetDeadline(t, park.Reading, park.Writing))
}

func (s *socket) SetReadDeadline(t time.Time) error {
	return s.fail("set", "", s.fd.SetDeadline(t, park.Reading))
}

func (s *socket) SetWriteDeadline(t time.Time) error {
	return s.fail("set", "", s.fd.SetDeadline(t, park.Writing))
}

func (s *socket) WaitReadable() error { return s.fail("read", "poll", s.fd.WaitReady(park.Reading)) }

func (s *socket) SyscallConn() (syscall.RawConn, error) { return s.fd.RawConn(), nil }

func (s *socket) SetReadBuffer(bytes int) error {
	return s.setOption(syscall.SOL_SOCKET, syscall.SO_RCVBUF, bytes)
}

func (s *socket) SetWriteBuffer(bytes int) error {
	return s.setOption(syscall.SOL_SOCKET, syscall.SO_SNDBUF, bytes)
}

func (s *socket) setOption(level, option, value int) error {
	return s.control("set", "setsockopt", func(fd int) error { return syscall.SetsockoptInt(fd, level, option, value) })
}

// control makes a system call that does not wait.
func (s *socket) control(op, call string, fn func(fd int) error) (err error) {
	if closed := s.fd.Control(func(fd uintptr) { err = fn(int(fd)) }); closed != nil {
		err = closed
	}
	return s.fail(op, call, err)
}

// A stream is a connected socket that has an end.
type stream struct{ socket }

func (c *stream) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, c.readNothing()
	}
	return c.finishRead(c.fd.Read(p))
}

func (c *stream) readStep(b *Buffer, resumed bool) (thread.Wait, error) {
	n, signals, err := c.fd.ReadStep(nil, (*lender)(b), resumed)
	if signals == 0 {
		b.length, err = c.finishRead(n, err)
	}
	return signals, err
}

func (c *stream) readNothing() error { return c.control("read", "", func(int) error { return nil }) }

func (c *stream) finishRead(n int, err error) (int, error) {
	if n > 0 {
		return n, nil
	}
	if err == nil {
		return 0, io.EOF
	}
	return 0, c.fail("read", "read", err)
}

func (c *stream) CloseRead() error  { return c.shutdown(syscall.SHUT_RD) }
func (c *stream) CloseWrite() error { return c.shutdown(syscall.SHUT_WR) }

func (c *stream) shutdown(how int) error {
	return c.control("close", "shutdown", func(fd int) error { return syscall.Shutdown(fd, how) })
}

// mostVectors is IOV_MAX.
const mostVectors = 1024

func (c *stream) writeBuffers(v *net.Buffers) (written int64, err error) {
	err = c.fd.Call(park.Writing, func(fd int) error {
		for len(*v) > 0 {
			n, err := writeVectors(fd, (*v)[:min(len(*v), mostVectors)])
			if err != nil {
				return err
			}
			written += int64(n)
			consume(v, n)
		}
		return nil
	})
	return written, c.fail("writev", "writev", err)
}

// consume drops n bytes, and then any empty buffers, from the front of v.
func consume(v *net.Buffers, n int) {
	for len(*v) > 0 && len((*v)[0]) <= n {
		n -= len((*v)[0])
		(*v)[0], *v = nil, (*v)[1:]
	}
	if n > 0 {
		(*v)[0] = (*v)[0][n:]
	}
}

type tcpConn struct{ stream }

func (c *tcpConn) SetNoDelay(noDelay bool) error {
	return c.setOption(syscall.IPPROTO_TCP, syscall.TCP_NODELAY, flag(noDelay))
}

func (c *tcpConn) SetKeepAlive(keepAlive bool) error {
	return c.setOption(syscall.SOL_SOCKET, syscall.SO_KEEPALIVE, flag(keepAlive))
}

func (c *tcpConn) SetLinger(seconds int) error {
	linger := syscall.Linger{Onoff: int32(flag(seconds >= 0)), Linger: int32(max(seconds, 0))}
	return c.control("set", "setsockopt", func(fd int) error {
		return syscall.SetsockoptLinger(fd, syscall.SOL_SOCKET, syscall.SO_LINGER, &linger)
	})
}

func flag(on bool) int {
	if on {
		return 1
	}
	return 0
}
