package wnet

import (
	"context"
	"net"
	"runtime"
	"syscall"
	"time"

	"github.com/weft/weft/internal/simnet"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/park"
)

// A Stream is a TCP or Unix stream connection. Those from this package implement
// it, as do package net's.
type Stream interface {
	net.Conn
	syscall.Conn
	// CloseRead ends reads, including any in progress, with io.EOF.
	CloseRead() error
	// CloseWrite fails writes, including any in progress. The peer reads io.EOF.
	CloseWrite() error
	SetReadBuffer(bytes int) error
	SetWriteBuffer(bytes int) error
}

// A TCPStream is a Stream with the options of [net.TCPConn].
type TCPStream interface {
	Stream
	SetNoDelay(noDelay bool) error
	SetKeepAlive(keepAlive bool) error
	SetLinger(seconds int) error
}

// A ListenConfig holds options for listening. The zero value has net's defaults.
type ListenConfig struct {
	// ReusePort lets several sockets bind one address (SO_REUSEPORT).
	ReusePort bool
	// KeepAlive is how long an accepted connection is idle before it is probed:
	// 15 s if zero, and never if negative.
	KeepAlive time.Duration
	// Control, if set, is called with the socket before it is bound.
	Control func(network, address string, c syscall.RawConn) error
}

// Listen is [net.Listen].
func Listen(network, address string) (net.Listener, error) {
	return new(ListenConfig).Listen(context.Background(), network, address)
}

// ListenPacket is [net.ListenPacket], for UDP and Unix datagrams.
func ListenPacket(network, address string) (net.PacketConn, error) {
	return new(ListenConfig).ListenPacket(context.Background(), network, address)
}

// Listen is [net.ListenConfig.Listen].
func (lc *ListenConfig) Listen(ctx context.Context, network, address string) (net.Listener, error) {
	if sim := simnet.Current(); sim != nil {
		return sim.Listen(network, address)
	}
	return open(ctx, func(ctx context.Context) (net.Listener, error) {
		l, err := lc.forNet().Listen(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return orClose(l, func(l net.Listener) (net.Listener, error) { return adoptListener(l, lc.KeepAlive, true) })
	}, "listen", network)
}

// ListenPacket is [net.ListenConfig.ListenPacket], for UDP and Unix datagrams.
func (lc *ListenConfig) ListenPacket(ctx context.Context, network, address string) (net.PacketConn, error) {
	if sim := simnet.Current(); sim != nil {
		return sim.ListenPacket(network, address)
	}
	return open(ctx, func(ctx context.Context) (net.PacketConn, error) {
		c, err := lc.forNet().ListenPacket(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return orClose(c, AdoptPacketConn)
	}, "listen", network)
}

func (lc *ListenConfig) forNet() *net.ListenConfig {
	config := &net.ListenConfig{KeepAlive: lc.KeepAlive}
	config.SetMultipathTCP(false) // its sockets refuse some options, and inherit others unreliably
	config.Control = func(network, address string, c syscall.RawConn) error {
		if lc.ReusePort {
			if err := reusePort(c); err != nil {
				return err
			}
		}
		if lc.Control == nil {
			return nil
		}
		return lc.Control(network, address, c)
	}
	return config
}

// A Dialer is a [net.Dialer] whose connections are this package's.
type Dialer net.Dialer

// Dial is [net.Dial].
func Dial(network, address string) (net.Conn, error) { return new(Dialer).Dial(network, address) }

// DialTimeout is [net.DialTimeout].
func DialTimeout(network, address string, timeout time.Duration) (net.Conn, error) {
	return (&Dialer{Timeout: timeout}).Dial(network, address)
}

// DialContext is Dial that also gives up when ctx ends.
func DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	return new(Dialer).DialContext(ctx, network, address)
}

// Dial is [net.Dialer.Dial].
func (d *Dialer) Dial(network, address string) (net.Conn, error) {
	return d.DialContext(context.Background(), network, address)
}

// DialContext is [net.Dialer.DialContext]. It also gives up if the caller is interrupted.
func (d *Dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if ctx == nil {
		panic("wnet: nil Context")
	}
	if sim := simnet.Current(); sim != nil {
		ctx, cancel := d.limitOnClock(ctx, thread.Current().Home().Clock)
		defer cancel()
		return sim.Dial(ctx, network, address)
	}
	return open(ctx, func(ctx context.Context) (net.Conn, error) {
		c, err := (*net.Dialer)(d).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return orClose(c, Adopt)
	}, "dial", network)
}

// limitOnClock applies d's Timeout and Deadline to ctx, in simulated time.
func (d *Dialer) limitOnClock(ctx context.Context, clock thread.Clock) (context.Context, func()) {
	limit, limited := d.Timeout, d.Timeout != 0
	if left := d.Deadline.Sub(clock.Now()); !d.Deadline.IsZero() && (!limited || left < limit) {
		limit, limited = left, true
	}
	if !limited {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	timer := &thread.Timer{When: thread.After(clock, limit), Alarm: thread.Alarm{Func: func() { cancel(context.DeadlineExceeded) }}}
	clock.Start(timer)
	return ctx, func() {
		clock.Stop(timer)
		cancel(nil)
	}
}

type closer interface{ Close() error }

// open makes a socket with package net, which resolves names and connects, on a
// goroutine. An interrupt cancels that.
func open[S closer](ctx context.Context, create func(context.Context) (S, error), op, network string) (socket S, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if park.OffloadInterruptibly(func() { growStack(); socket, err = create(ctx) }, cancel) {
		if err == nil {
			thread.Current().Signal(thread.Interrupt) // too late for this wait, so for the next
		} else {
			err = &net.OpError{Op: op, Net: network, Err: park.ErrInterrupted}
		}
	}
	return socket, err
}

// growStack takes a new goroutine's stack to the size that package net needs, in one
// step and while there is nothing on it to move.
//
//go:noinline
func growStack() {
	var room [6 << 10]byte
	runtime.KeepAlive(&room)
}

func orClose[S closer](socket S, adopt func(S) (S, error)) (S, error) {
	adopted, err := adopt(socket)
	if err != nil {
		socket.Close()
	}
	return adopted, err
}

// Adopt returns a connection of this package in place of c, a TCP, UDP or Unix
// connection of package net that is not in use. It closes c, unless it fails.
// Deadlines are not carried over.
func Adopt(c net.Conn) (net.Conn, error) { return adopt(c) }

// AdoptPacketConn is Adopt for a datagram socket.
func AdoptPacketConn(c net.PacketConn) (net.PacketConn, error) { return adoptPacketConn(c) }

// AdoptListener is Adopt for a listener, such as one from [net.FileListener]. Closing
// the result does not remove a Unix socket's file.
func AdoptListener(l net.Listener) (net.Listener, error) { return adoptListener(l, 0, false) }
