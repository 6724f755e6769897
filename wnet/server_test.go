//go:build unix

package wnet_test

import (
	"context"
	"errors"
	"io"
	"net"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/internal/testkit/iokit"
	"github.com/weft/weft/wnet"
)

// serve starts s, and returns a connection to it.
func serve(t *testing.T, s *wnet.Server) (net.Conn, *iokit.Job) {
	l := listen(t, "tcp")
	serving := iokit.Virtual(func() { is(t, s.Serve(l), wnet.ErrServerClosed) })
	c := must(wnet.Dial("tcp", l.Addr().String()))
	t.Cleanup(func() {
		c.Close()
		s.Close()
		serving.Wait(t)
	})
	return c, serving
}

func TestShutdownWaitsForHandlers(t *testing.T) {
	iokit.NoLeaks(t)
	s := &wnet.Server{Handler: func(c net.Conn) { io.Copy(c, c) }}
	c, serving := serve(t, s)
	send(t, c, "before")
	expect(t, c, "before")
	shutdown := iokit.Virtual(func() { is(t, s.Shutdown(t.Context()), nil) })
	serving.Wait(t)
	shutdown.Parked(t)
	send(t, c, "after")
	expect(t, c, "after")
	if !s.Closing() || s.Connections() != 1 {
		t.Errorf("closing %v, with %d connections", s.Closing(), s.Connections())
	}
	c.Close()
	shutdown.Wait(t)
	is(t, s.Serve(listen(t, "tcp")), wnet.ErrServerClosed)
}

func TestShutdownEndsStragglers(t *testing.T) {
	iokit.NoLeaks(t)
	s := &wnet.Server{Handler: func(c net.Conn) {
		send(t, c, "in")
		is(t, weft.Sleep(time.Hour), weft.ErrInterrupted)
	}}
	c, _ := serve(t, s)
	expect(t, c, "in")
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	is(t, s.Shutdown(ctx), context.DeadlineExceeded)
	is(t, readError(c), io.EOF)
	is(t, s.Shutdown(t.Context()), nil)
}

func TestConnectionIsClosedWhateverHappens(t *testing.T) {
	refusal := errors.New("full")
	for name, s := range map[string]*wnet.Server{
		"return": {Handler: func(net.Conn) {}},
		"panic":  {Handler: func(net.Conn) { panic("boom") }, Threads: weft.Virtual().OnPanic(func(*weft.Thread, *weft.PanicError) {})},
		"refusal": {
			Handler: func(net.Conn) { t.Error("it ran") },
			Threads: weft.Virtual().Scheduler(weft.SchedulerFunc(func(weft.Runnable) error { return refusal })),
			OnError: func(err error) { is(t, err, refusal) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, _ := serve(t, s)
			is(t, readError(c), io.EOF)
			is(t, s.Shutdown(t.Context()), nil)
		})
	}
}

func TestServeEnds(t *testing.T) {
	l := listen(t, "tcp")
	testkit.Panics(t, "needs a Handler", func() { wnet.Serve(l, nil) })
	j := iokit.Virtual(func() { is(t, wnet.Serve(l, func(net.Conn) {}), weft.ErrInterrupted) }).Parked(t)
	j.Thread.Interrupt()
	j.Wait(t)
	is(t, wnet.Serve(l, func(net.Conn) {}), net.ErrClosed)
}
