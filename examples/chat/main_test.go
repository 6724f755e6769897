package main

import (
	"bufio"
	"context"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft/internal/testkit/iokit"
	"github.com/weft/weft/wnet"
)

type client struct {
	net.Conn
	lines *bufio.Reader
}

func (c client) expect(t *testing.T, want string) {
	t.Helper()
	if got, err := c.lines.ReadString('\n'); !strings.Contains(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func start(t *testing.T, idle time.Duration) (join func() client, stop func()) {
	l := iokit.Must(wnet.Listen("tcp", "127.0.0.1:0"))
	ctx, stop := context.WithCancel(t.Context())
	server := iokit.Virtual(func() { iokit.Is(t, run(ctx, l, idle), nil) })
	t.Cleanup(func() { server.Wait(t) })
	return func() client {
		conn := iokit.Must(net.Dial("tcp", l.Addr().String()))
		t.Cleanup(func() { conn.Close() })
		c := client{conn, bufio.NewReader(conn)}
		c.expect(t, "welcome")
		return c
	}, stop
}

func TestBroadcastAndShutdown(t *testing.T) {
	join, stop := start(t, time.Hour)
	a, b, c := join(), join(), join()
	io.WriteString(a, "hello\x1b[2J\n")
	b.expect(t, ": hello\uFFFD[2J")
	c.expect(t, ": hello")
	io.WriteString(c, strings.Repeat("x", longestLine))
	c.expect(t, "too long")
	stop()
	a.expect(t, "shutting down")
	b.expect(t, "shutting down")
}

func TestSilentClientIsDropped(t *testing.T) {
	join, _ := start(t, time.Millisecond)
	join().expect(t, "silent for too long")
}
