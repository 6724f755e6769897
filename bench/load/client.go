//go:build linux

package load

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weft/weft/bench/measure"
)

const (
	warmUp   = 300 * time.Millisecond
	measured = 700 * time.Millisecond
	firstFew = 200 // idle connections before the baseline

	get = "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"
)

// runClient does a step for each line of its input, and prints a line after each.
func runClient(j Job) {
	in := bufio.NewScanner(os.Stdin)
	step := func(fn func() string) {
		if !in.Scan() {
			os.Exit(0)
		}
		fmt.Println(fn())
	}
	if j.Idle {
		var conns []net.Conn
		step(func() string { conns = j.openIdle(conns, firstFew); return "" })
		step(func() string { conns = j.openIdle(conns, j.Connections); return "" })
		in.Scan()
		runtime.KeepAlive(conns)
		return
	}
	if j.Pinned {
		pinProcess(j.ClientCPU)
	}
	c := newClient(j)
	step(func() string { c.run(warmUp); return "" })
	step(func() string {
		times := c.run(measured)
		return fmt.Sprint(len(times), percentile99(times))
	})
}

func percentile99(times []time.Duration) int64 {
	slices.Sort(times)
	return int64(times[len(times)*99/100])
}

func (j Job) dial(i int) net.Conn {
	var d net.Dialer
	const portsEach = 20_000 // of one loopback address
	if i >= portsEach {
		d.LocalAddr = &net.TCPAddr{IP: net.IPv4(127, 0, 0, byte(1+i/portsEach))}
	}
	c, err := d.Dial("tcp4", fmt.Sprint("127.0.0.1:", j.Port))
	measure.Check(err)
	c.(*net.TCPConn).SetLinger(0) // leave no port in TIME_WAIT for the next run
	return c
}

func (j Job) openIdle(conns []net.Conn, total int) []net.Conn {
	message := make([]byte, j.Size)
	for len(conns) < total {
		c := j.dial(len(conns))
		if j.TLS {
			c = tls.Client(c, &tls.Config{InsecureSkipVerify: true})
		}
		_, err := c.Write(message)
		measure.Check(err)
		_, err = io.ReadFull(c, message)
		measure.Check(err)
		conns = append(conns, c)
	}
	return conns
}

// A client spins on one epoll set, so that it is seldom what limits the server.
type client struct {
	Job
	set            int
	request, reply []byte
	checked        int // how much of each reply is the same every time
	peers          []peer
}

type peer struct {
	fd             int
	sent, received int
	began          time.Time
}

func newClient(j Job) *client {
	c := &client{Job: j, peers: make([]peer, j.Connections), request: bytes.Repeat([]byte("weft"), j.Size/4)}
	c.reply, c.checked = c.request, len(c.request)
	if j.HTTP {
		c.request, c.reply, c.checked = []byte(get), j.sampleResponse(), len("HTTP/1.1 200 OK")
	}
	var err error
	c.set, err = unix.EpollCreate1(0)
	measure.Check(err)
	for i := range c.peers {
		c.connect(int32(i))
	}
	return c
}

func (c *client) connect(i int32) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	measure.Check(err)
	measure.Check(errors.Join(
		unix.SetsockoptLinger(fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1}),
		unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1),
		unix.Connect(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: c.Port}),
		unix.SetNonblock(fd, true),
		unix.EpollCtl(c.set, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLOUT | unix.EPOLLET, Fd: i}),
	))
	c.peers[i] = peer{fd: fd, began: time.Now()}
}

func (j Job) sampleResponse() []byte {
	c := j.dial(0)
	defer c.Close()
	io.WriteString(c, get)
	var text bytes.Buffer
	response, err := http.ReadResponse(bufio.NewReader(io.TeeReader(c, &text)), nil)
	measure.Check(err)
	io.Copy(io.Discard, response.Body)
	measure.Equal(response.StatusCode, http.StatusOK)
	return text.Bytes()
}

// run returns the time of each request that was answered within d.
func (c *client) run(d time.Duration) []time.Duration {
	times := make([]time.Duration, 0, 1<<20)
	events, buffer := make([]unix.EpollEvent, 256), make([]byte, len(c.reply))
	for began := time.Now(); time.Since(began) < d; {
		n, _ := unix.EpollWait(c.set, events, int(c.Pause.Milliseconds())) // a light load does not spin
		for _, event := range events[:max(n, 0)] {
			p := &c.peers[event.Fd]
			if event.Events&unix.EPOLLIN != 0 && c.receive(p, buffer) {
				now := time.Now()
				times = append(times, now.Sub(p.began))
				if c.Pause > 0 {
					time.Sleep(c.Pause)
					now = time.Now()
				}
				p.sent, p.received, p.began = 0, 0, now
				if c.Churn {
					unix.Close(p.fd)
					c.connect(event.Fd)
				}
			}
			if p.sent < len(c.request) {
				p.sent += transferred(unix.Write(p.fd, c.request[p.sent:]))
			}
		}
	}
	return times
}

// receive reports whether p has its whole reply.
func (c *client) receive(p *peer, buffer []byte) bool {
	from := p.received
	p.received += transferred(unix.Read(p.fd, buffer[from:]))
	if to := min(p.received, c.checked); from < to {
		measure.Equal(bytes.Equal(buffer[from:to], c.reply[from:to]), true)
	}
	return p.received == len(c.reply)
}

func transferred(n int, err error) int {
	if err == unix.EAGAIN {
		return 0
	}
	measure.Check(err)
	return n
}
