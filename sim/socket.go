package sim

import (
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"time"

	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/park"
)

// A socket is what listeners, streams and datagram sockets have in common.
type socket struct {
	sim           *simulation
	process       *process
	local, remote endpoint
	closed        bool

	readBy, writeBy int64 // deadlines on the clock, or 0
	waiters         []*thread.Thread
	changes         int
}

func (p *process) newSocket() socket { return socket{sim: p.sim, process: p} }

// enter begins each call on a socket.
func (k *socket) enter() error {
	if !k.sim.inside("used a simulated socket") {
		return net.ErrClosed
	}
	k.sim.interleave()
	if k.gone() {
		return net.ErrClosed
	}
	return nil
}

func (k *socket) gone() bool { return k.closed || k.process.crashed }

// await waits until ready reports true.
func (k *socket) await(deadline *int64, ready func() bool) error {
	return k.awaitContext(context.Background(), deadline, ready)
}

func (k *socket) awaitContext(ctx context.Context, deadline *int64, ready func() bool) error {
	for {
		switch {
		case k.gone():
			return net.ErrClosed
		case *deadline != 0 && *deadline <= k.sim.clock.now:
			return os.ErrDeadlineExceeded
		case ready():
			return nil
		}
		me, seen := k.sim.current.thread, k.changes
		k.waiters = append(k.waiters, me)
		w := park.Wait{Deadline: *deadline, Context: ctx, Interruptible: true, Blocker: &thread.Blocker{Resource: k}}
		err := w.Until(me, func() bool { return k.changes != seen })
		k.waiters = slices.DeleteFunc(k.waiters, func(t *thread.Thread) bool { return t == me })
		if err != nil && err != park.ErrTimeout {
			return err
		}
	}
}

// changed has the waiters look again.
func (k *socket) changed() {
	k.changes++
	k.sim.quietly(func() {
		for _, t := range k.waiters {
			t.Signal(thread.Wakeup)
		}
	})
}

func (k *socket) close() error {
	if err := k.enter(); err != nil {
		return k.wrap("close", err)
	}
	k.closed = true
	k.changed()
	return nil
}

// wrap returns err as package net would.
func (k *socket) wrap(op string, err error) error {
	switch {
	case err == nil:
		return nil
	case k.remote.node == nil:
		return &net.OpError{Op: op, Net: k.local.protocol, Addr: k.local.addr(), Err: err}
	}
	return &net.OpError{Op: op, Net: k.local.protocol, Source: k.local.addr(), Addr: k.remote.addr(), Err: err}
}

func (k *socket) LocalAddr() net.Addr  { return k.local.addr() }
func (k *socket) RemoteAddr() net.Addr { return k.remote.addr() }

func (k *socket) SetDeadline(t time.Time) error      { return k.setDeadlines(t, &k.readBy, &k.writeBy) }
func (k *socket) SetReadDeadline(t time.Time) error  { return k.setDeadlines(t, &k.readBy) }
func (k *socket) SetWriteDeadline(t time.Time) error { return k.setDeadlines(t, &k.writeBy) }

func (k *socket) setDeadlines(t time.Time, deadlines ...*int64) error {
	if err := k.enter(); err != nil {
		return k.wrap("set", err)
	}
	var at int64
	if t != t.Round(0) && t.After(k.sim.clock.Now()) { // only time.Now gives a monotonic reading
		k.sim.Escaped("set a deadline from time.Now; use weft.Now")
	} else if !t.IsZero() {
		at = k.sim.clock.at(t)
	}
	for _, deadline := range deadlines {
		*deadline = at
	}
	k.changed()
	return nil
}

// Holder and String make a socket the thread.Resource of its waiters.
func (k *socket) Holder() *thread.Thread { return nil }

func (k *socket) String() string {
	text := fmt.Sprintf("%s socket %v", k.local.protocol, k.local.addr())
	if k.remote.node != nil {
		text += fmt.Sprintf(" to %v on %v", k.remote.addr(), k.remote.node)
	}
	return text
}

// endpointFor resolves the address of a call that makes a socket.
func (s *simulation) endpointFor(network, address string) (*process, endpoint, error) {
	if !s.inside("opened a simulated socket") {
		return nil, endpoint{}, net.ErrClosed
	}
	s.interleave()
	p := s.current.process
	e, err := p.node.resolve(network, address)
	return p, e, err
}

// Dial implements simnet.Network.
func (s *simulation) Dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	p, remote, err := s.endpointFor(network, address)
	switch {
	case err != nil:
	case ctx.Err() != nil:
		err = ctx.Err()
	case remote.datagrams():
		conn, err = p.openPacket(endpoint{node: p.node, protocol: remote.protocol}, remote)
	default:
		conn, err = p.connect(ctx, remote)
	}
	if err == nil {
		return conn, nil
	}
	if err == ctx.Err() && context.Cause(ctx) == context.DeadlineExceeded {
		err = context.DeadlineExceeded
	}
	return nil, &net.OpError{Op: "dial", Net: network, Addr: remote.addr(), Err: err}
}
