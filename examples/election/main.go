// Election simulates a leader election through partitions and crashes, and finds the
// ordering bug that is planted in it. With -fixed it finds none.
//
//	go run ./examples/election [-fixed]
//	go test ./examples/election -run Election -args -bug
package main

import (
	"flag"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/sim"
	"github.com/weft/weft/wnet"
)

func main() {
	fixed := flag.Bool("fixed", false, "run the election without its bug")
	flag.Parse()
	report, err := sim.Config{}.Search(func() { scenario(*fixed) })
	if err != nil {
		fmt.Printf("%s\n%v\n", strings.Join(report.Log, "\n"), err)
		os.Exit(1)
	}
	fmt.Println("1000 seeds passed")
}

// scenario checks that no term has two leaders, and that there is one once the
// faults stop.
func scenario(fixed bool) {
	const size, port = 5, 7000
	var (
		nodes   = make([]*sim.Node, size)
		servers = make([]*server, size)
		peers   = make([]net.Addr, size)
		leaders = map[uint32]int{}
	)
	for id := range nodes {
		saved := new(disk)
		nodes[id] = sim.NewNode(fmt.Sprint("s", id), func() {
			conn, err := wnet.ListenPacket("udp", fmt.Sprint(":", port))
			if err != nil {
				sim.Failf("%w", err)
			}
			servers[id] = &server{id: uint8(id), peers: peers, conn: conn, disk: saved, fixed: fixed, elected: func(term uint32) {
				sim.Logf("leads term %d", term)
				if other, taken := leaders[term]; taken {
					sim.Failf("s%d and s%d both lead term %d", other, id, term)
				}
				leaders[term] = id
			}}
			sim.Failf("%w", servers[id].run())
		})
		peers[id] = nodes[id].UDPAddr(port)
	}

	sim.SetLinks(sim.Link{MinDelay: time.Millisecond, MaxDelay: 150 * time.Millisecond, Loss: 0.05})
	pick := func() *sim.Node { return nodes[sim.Rand().IntN(size)] }
	for range 6 {
		weft.Sleep(time.Duration(sim.Rand().IntN(800)) * time.Millisecond)
		sim.Heal()
		if a, b := pick(), pick(); a != b {
			sim.Logf("cuts off %v and %v", a, b)
			sim.Partition(a, b)
		} else {
			sim.Logf("restarts %v", a)
			a.Restart()
		}
	}

	sim.Heal()
	sim.SetLinks(sim.Link{MaxDelay: time.Millisecond})
	weft.Sleep(3 * time.Second)
	for _, s := range servers {
		if s.leading {
			return
		}
	}
	sim.Failf("nobody leads")
}
