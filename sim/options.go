package sim

import (
	"errors"
	"fmt"
	"syscall"
)

// These make a stream a wnet.TCPStream.

const leastWindow = 4 << 10

// SetReadBuffer sets how much the peer may write ahead of c's reads.
func (c *stream) SetReadBuffer(bytes int) error {
	return c.set(func() {
		c.window = max(bytes, leastWindow)
		c.peer.changed()
	})
}

// SetLinger, with zero, has Close drop what is unsent and reset the connection.
func (c *stream) SetLinger(seconds int) error { return c.set(func() { c.abortive = seconds == 0 }) }

func (c *stream) SetKeepAlive(on bool) error { return c.set(func() { c.noKeepAlive = !on }) }
func (c *stream) SetWriteBuffer(int) error   { return c.set(func() {}) }
func (c *stream) SetNoDelay(bool) error      { return c.set(func() {}) }

func (c *stream) set(change func()) error {
	err := c.enter()
	if err == nil {
		change()
	}
	return c.wrap("set", err)
}

func (c *stream) SyscallConn() (syscall.RawConn, error) {
	return nil, fmt.Errorf("sim: a simulated socket has no descriptor: %w", errors.ErrUnsupported)
}
