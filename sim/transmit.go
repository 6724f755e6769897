package sim

import (
	"bytes"
	"syscall"
	"time"

	"github.com/weft/weft/internal/thread"
)

// This is TCP as a program sees it. Segments arrive in order, so only the first in a
// stream's outbox has a timer. One that does not get through is tried again, less
// and less often, and in the end breaks the connection.
const (
	firstRetry     = 200 * time.Millisecond
	mostRetries    = 9 // they span 102 s
	keepAliveAfter = 15 * time.Second
)

type segmentKind uint8

const (
	request segmentKind = iota
	consent
	payload
	probe
	finish
	reset
)

type segment struct {
	kind    segmentKind
	data    []byte
	arrives int64
	retries int
}

func (c *stream) route() route { return route{c.local.node, c.remote.node} }

func (c *stream) send(seg segment) {
	if c.err != 0 {
		return
	}
	c.sim.fingerprint.add(uint64(len(seg.data))<<8 | uint64(seg.kind))
	seg.arrives = thread.After(&c.sim.clock, c.route().delay())
	c.unsent += len(seg.data)
	if c.outbox = append(c.outbox, seg); len(c.outbox) == 1 {
		c.schedule()
	}
}

func (c *stream) schedule() {
	c.sim.clock.after(time.Duration(c.outbox[0].arrives-c.sim.clock.now), c.transmit)
}

func (c *stream) transmit() {
	if len(c.outbox) == 0 {
		return
	}
	switch seg := &c.outbox[0]; {
	case !(c.process.crashed && seg.retries > 0) && c.route().carries(): // the dead send nothing again
		arrived := *seg
		*seg, c.outbox = segment{}, c.outbox[1:]
		c.unsent -= len(arrived.data)
		if len(c.outbox) > 0 {
			c.schedule()
		}
		c.deliver(arrived)
	case c.process.crashed || seg.retries == mostRetries:
		c.fail(syscall.ETIMEDOUT)
		c.vanish()
	default:
		seg.arrives = thread.After(&c.sim.clock, firstRetry<<seg.retries)
		seg.retries++
		c.schedule()
	}
}

// deliver is what happens at the other end when a segment of c's gets there.
func (c *stream) deliver(seg segment) {
	peer := c.peer
	switch {
	case seg.kind == request:
		c.knock()
	case peer.process.crashed || peer.err != 0 || peer.closed && seg.kind != finish:
		if seg.kind != reset { // the node is up, but knows no such connection
			c.bounce(syscall.ECONNRESET)
		}
	case seg.kind == reset:
		peer.fail(syscall.ECONNRESET)
	default:
		peer.established = true
		peer.ended = peer.ended || seg.kind == finish
		peer.inbox.Write(seg.data)
		peer.changed()
	}
}

func (c *stream) knock() {
	l, _ := c.remote.node.ports[c.remote].(*listener)
	if l == nil {
		c.bounce(syscall.ECONNREFUSED)
	} else if !c.gone() {
		c.peer = l.process.newStream(c.remote, c.local)
		c.peer.peer = c
		c.peer.send(segment{kind: consent})
		l.backlog = append(l.backlog, c.peer)
		l.changed()
	}
}

// bounce breaks c once the other node's refusal has come back, behind whatever its
// end had still to send.
func (c *stream) bounce(why syscall.Errno) {
	if c.peer != nil && len(c.peer.outbox) > 0 && !c.peer.process.crashed {
		c.peer.send(segment{kind: reset})
		return
	}
	back := route{c.remote.node, c.local.node}
	if back.cut() { // silence, in which c's own tries would run out
		c.sim.clock.after(firstRetry<<mostRetries, func() { c.fail(syscall.ETIMEDOUT) })
	} else {
		c.sim.clock.after(back.delay(), func() { c.fail(why) })
	}
}

func (c *stream) fail(why syscall.Errno) {
	if c.err == 0 {
		c.err, c.outbox, c.unsent = why, nil, 0
		c.changed()
	}
}

// vanish is for a stream that is gone without a word. Its peer finds out when it
// sends, or else by the keep-alive that Go turns on by default.
func (c *stream) vanish() {
	c.inbox = bytes.Buffer{}
	if peer := c.peer; peer != nil {
		c.sim.clock.after(keepAliveAfter, func() {
			if !peer.gone() && !peer.noKeepAlive {
				peer.send(segment{kind: probe})
			}
		})
	}
}
