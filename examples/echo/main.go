// Echo is a TCP echo server with a thread for each connection. An idle connection
// holds no buffer, so it costs under a kilobyte.
//
//	go run ./examples/echo
//	nc localhost 7000
package main

import (
	"flag"
	"log"
	"net"

	"github.com/weft/weft/wnet"
)

func main() {
	address := flag.String("listen", "localhost:7000", "the `address` to listen on")
	flag.Parse()
	l, err := wnet.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	log.Print("listening on ", l.Addr())
	log.Fatal(wnet.Serve(l, echo))
}

func echo(c net.Conn) {
	var b wnet.Buffer
	for wnet.ReadPooled(c, &b) == nil {
		if _, err := c.Write(b.Bytes()); err != nil {
			return
		}
	}
}
