package sim_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/sim"
	"github.com/weft/weft/wnet"
	"github.com/weft/weft/wsync"
)

func ExampleRun() {
	err := sim.Run(1, func() {
		weft.Sleep(366 * 24 * time.Hour)
		fmt.Println(weft.Now())
		wsync.NewChan[int](0).Recv()
	})
	fmt.Println(errors.Is(err, sim.ErrDeadlock))
	// Output:
	// 2001-01-01 00:00:00 +0000 UTC
	// true
}

func ExamplePartition() {
	sim.Run(1, func() {
		server := sim.NewNode("server", func() {
			l, _ := wnet.Listen("tcp", ":80")
			wnet.Serve(l, func(c net.Conn) { io.WriteString(c, "hello") })
		})
		sim.Partition(server)
		_, err := wnet.DialTimeout("tcp", "server:80", time.Minute)
		fmt.Println(err)

		sim.Heal()
		c, _ := wnet.Dial("tcp", "server:80")
		greeting, _ := io.ReadAll(c)
		fmt.Println(string(greeting))
	})
	// Output:
	// dial tcp 10.0.0.2:80: context deadline exceeded
	// hello
}
