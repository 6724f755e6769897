package main

import (
	"io"
	"net"
	"testing"

	"github.com/weft/weft/internal/testkit/iokit"
	"github.com/weft/weft/wnet"
)

func TestEcho(t *testing.T) {
	l := iokit.Must(wnet.Listen("tcp", "127.0.0.1:0"))
	defer l.Close()
	go wnet.Serve(l, echo)
	c := iokit.Must(net.Dial("tcp", l.Addr().String()))
	defer c.Close()
	io.WriteString(c, "hello")
	c.(wnet.Stream).CloseWrite()
	if got, err := io.ReadAll(c); string(got) != "hello" {
		t.Errorf("got %q, %v", got, err)
	}
}
