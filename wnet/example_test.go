package wnet_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"

	"github.com/weft/weft"
	"github.com/weft/weft/wnet"
)

// An echo server whose idle connections hold no buffer.
func ExampleServer() {
	l, err := wnet.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	server := &wnet.Server{Handler: func(c net.Conn) {
		var b wnet.Buffer
		for wnet.ReadPooled(c, &b) == nil {
			c.Write(b.Bytes())
		}
	}}
	weft.Go(func() { server.Serve(l) })
	defer server.Shutdown(context.Background())

	c, err := wnet.Dial("tcp", l.Addr().String())
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	io.WriteString(c, "hello")
	c.(wnet.Stream).CloseWrite()
	reply, err := io.ReadAll(c)
	fmt.Println(string(reply), err)
	// Output: hello <nil>
}
