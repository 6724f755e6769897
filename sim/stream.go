package sim

import (
	"bytes"
	"context"
	"io"
	"os"
	"slices"
	"syscall"
)

const (
	defaultWindow  = 256 << 10
	largestSegment = 16 << 10
)

// A stream is one end of a connection. transmit.go carries what it sends.
type stream struct {
	socket
	peer        *stream // nil until a listener has taken the connection
	established bool
	err         syscall.Errno // what broke it

	window                int // bytes that the peer may have written and c not yet read
	abortive, noKeepAlive bool

	inbox       bytes.Buffer
	ended       bool // nothing more will arrive
	readClosed  bool
	writing     bool // a Write is in progress, with which another must not mix
	writeClosed bool
	outbox      []segment
	unsent      int // bytes in outbox
}

func (p *process) newStream(local, remote endpoint) *stream {
	c, n := &stream{socket: p.newSocket(), window: defaultWindow}, p.node
	c.local, c.remote = local, remote
	if len(n.streams) == cap(n.streams) {
		n.streams = slices.DeleteFunc(n.streams, func(c *stream) bool { return c.closed && len(c.outbox) == 0 })
		n.streams = slices.Grow(n.streams, len(n.streams))
	}
	n.streams = append(n.streams, c)
	return c
}

func (p *process) connect(ctx context.Context, remote endpoint) (*stream, error) {
	local, err := p.node.ephemeral(endpoint{node: p.node, protocol: remote.protocol})
	if err != nil {
		return nil, err
	}
	c := p.newStream(local, remote)
	c.send(segment{kind: request})
	if err = c.awaitContext(ctx, &c.writeBy, func() bool { return c.established || c.err != 0 }); err == nil && !c.established {
		err = os.NewSyscallError("connect", c.err)
	}
	if err != nil {
		c.closed = true
	}
	return c, err
}

// WaitReadable serves wnet.WaitReadable.
func (c *stream) WaitReadable() error {
	err := c.enter()
	if err == nil {
		err = c.await(&c.readBy, func() bool { return c.inbox.Len() > 0 || c.ended || c.readClosed || c.err != 0 })
	}
	return c.wrap("read", err)
}

func (c *stream) Read(b []byte) (int, error) {
	if len(b) == 0 {
		return 0, c.wrap("read", c.enter())
	}
	switch err := c.WaitReadable(); {
	case err != nil:
		return 0, err
	case c.inbox.Len() > 0:
		c.peer.changed() // its window opens
		return c.inbox.Read(b)
	case c.ended || c.readClosed:
		return 0, io.EOF
	}
	return 0, c.wrap("read", os.NewSyscallError("read", c.err))
}

func (c *stream) Write(b []byte) (n int, err error) {
	if err = c.enter(); err == nil {
		err = c.await(&c.writeBy, func() bool { return !c.writing })
	}
	if err != nil {
		return 0, c.wrap("write", err)
	}
	c.writing = true
	for more := true; more && err == nil; more = n < len(b) {
		err = c.await(&c.writeBy, func() bool { return c.room() > 0 || c.writeClosed || c.err != 0 })
		switch {
		case err != nil:
		case c.err != 0:
			err = os.NewSyscallError("write", c.err)
		case c.writeClosed:
			err = os.NewSyscallError("write", syscall.EPIPE)
		case n < len(b):
			size := min(len(b)-n, c.room(), largestSegment)
			if c.sim.chance.happens(c.route().link().Fragment) {
				size = 1 + int(c.sim.chance.below(uint64(size)))
			}
			c.send(segment{kind: payload, data: bytes.Clone(b[n : n+size])})
			n += size
		}
	}
	c.writing = false
	c.changed()
	return n, c.wrap("write", err)
}

func (c *stream) room() int { return c.peer.window - c.unsent - c.peer.inbox.Len() }

// CloseRead is as net.TCPConn's.
func (c *stream) CloseRead() error {
	err := c.enter()
	if err == nil {
		c.readClosed = true
		c.changed()
	}
	return c.wrap("close", err)
}

// CloseWrite is as net.TCPConn's.
func (c *stream) CloseWrite() error {
	err := c.enter()
	if err == nil && !c.writeClosed {
		c.writeClosed = true
		c.send(segment{kind: finish})
		c.changed()
	}
	return c.wrap("close", err)
}

func (c *stream) Close() error {
	err := c.close()
	if err == nil && (c.abortive || c.inbox.Len() > 0) { // as in TCP, the peer learns that data was lost
		c.inbox = bytes.Buffer{}
		c.outbox = c.outbox[:min(len(c.outbox), 1)] // the first has the timer
		c.send(segment{kind: reset})
	} else if err == nil && !c.writeClosed {
		c.send(segment{kind: finish})
	}
	return err
}
