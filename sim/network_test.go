package sim_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/sim"
	"github.com/weft/weft/wnet"
)

func listen(address string) net.Listener { return must(wnet.Listen("tcp", address)) }
func dial(address string) net.Conn       { return must(wnet.Dial("tcp", address)) }

func errOf[T any](_ T, err error) error { return err }

// serve returns a node that is listening on port 7.
func serve(name string, handler func(net.Conn)) *sim.Node {
	n := sim.NewNode(name, func() { wnet.Serve(listen(":7"), handler) })
	weft.Sleep(1)
	return n
}

func serveEcho(name string) *sim.Node { return serve(name, func(c net.Conn) { io.Copy(c, c) }) }

func ping(c net.Conn) error {
	if _, err := c.Write([]byte("p")); err != nil {
		return err
	}
	return errOf(c.Read(make([]byte, 1)))
}

func TestStreamLosesNothing(t *testing.T) {
	sent := make([]byte, 600<<10)
	for i := range sent {
		sent[i] = byte(i * i >> 7)
	}
	check(t, func() {
		sim.SetLinks(sim.Link{MaxDelay: 50 * time.Millisecond, Loss: 0.1, Duplicate: 0.5, Fragment: 0.5})
		serveEcho("echo")
		c := dial("echo:7")
		defer c.Close()
		equal(c.RemoteAddr().String(), "10.0.0.2:7")
		weft.Go(func() {
			equal(must(c.Write(sent)), len(sent))
			is(c.(wnet.Stream).CloseWrite(), nil)
			is(errOf(c.Write(sent)), syscall.EPIPE)
		})
		equal(bytes.Equal(must(io.ReadAll(c)), sent), true)
	})
}

func TestDelay(t *testing.T) {
	check(t, func() {
		echo := serveEcho("echo")
		sim.SetLinks(sim.Link{MinDelay: time.Second, MaxDelay: time.Second})
		echo.SetLink(sim.CurrentNode(), sim.Link{MinDelay: time.Minute, MaxDelay: time.Minute})
		began := weft.Now()
		is(ping(dial("echo:7")), nil)
		equal(since(began), 2*(time.Minute+time.Second))
	})
}

func TestDeadlinesInterruptsAndClose(t *testing.T) {
	check(t, func() {
		serve("deaf", func(net.Conn) { weft.Park() })
		c, buf := dial("deaf:7"), make([]byte, 1<<20)
		began := weft.Now()
		c.SetDeadline(began.Add(time.Minute))
		n, err := c.Write(buf)
		is(err, os.ErrDeadlineExceeded)
		equal(n, 256<<10)
		equal(err.(net.Error).Timeout(), true)
		equal(since(began), time.Minute)
		c.SetDeadline(time.Time{})
		for want, end := range []func(*weft.Thread){
			func(reader *weft.Thread) { reader.Interrupt() },
			func(*weft.Thread) { c.SetReadDeadline(weft.Now()) },
			func(*weft.Thread) { c.Close() },
		} {
			c.SetReadDeadline(time.Time{})
			reader := weft.Go(func() {
				is(errOf(c.Read(buf)), []error{weft.ErrInterrupted, os.ErrDeadlineExceeded, net.ErrClosed}[want])
			})
			weft.Sleep(time.Second)
			end(reader)
			reader.Join()
		}
		is(c.Close(), net.ErrClosed)
	})
}

func TestAddresses(t *testing.T) {
	check(t, func() {
		serveEcho("echo")
		is(ping(dial("10.0.0.2:7")), nil)
		is(errOf(wnet.Dial("tcp", "echo:8")), syscall.ECONNREFUSED)
		is(errOf(wnet.Dial("tcp", "localhost:7")), syscall.ECONNREFUSED)
		is(errOf(wnet.Dial("tcp", "10.0.0.9:7")), syscall.EHOSTUNREACH)
		_, unknown := errors.AsType[*net.DNSError](errOf(wnet.Dial("tcp", "nobody:7")))
		equal(unknown, true)
		is(errOf(wnet.Listen("tcp", "echo:9")), syscall.EADDRNOTAVAIL)
		is(errOf(wnet.Listen("udp", ":9")), net.UnknownNetworkError("udp"))
		for network, address := range func(yield func(string, string) bool) { _ = yield("tcp", "127.0.0.1:0") && yield("unix", "/run/x") } {
			l := must(wnet.Listen(network, address))
			is(errOf(wnet.Listen(network, l.Addr().String())), syscall.EADDRINUSE)
			client := must(wnet.Dial(network, l.Addr().String()))
			equal(must(l.Accept()).RemoteAddr().String(), client.LocalAddr().String())
			unaccepted := must(wnet.Dial(network, l.Addr().String()))
			l.Close()
			is(errOf(unaccepted.Read(make([]byte, 1))), syscall.ECONNRESET)
			is(errOf(l.Accept()), net.ErrClosed)
			must(wnet.Listen(network, l.Addr().String()))
		}
	})
}

func TestWritingToClosedPeer(t *testing.T) {
	check(t, func() {
		serve("curt", func(c net.Conn) { c.Write([]byte("bye")) })
		c := dial("curt:7")
		equal(string(must(io.ReadAll(c))), "bye")
		must(c.Write([]byte("wait")))
		weft.Sleep(time.Second)
		is(errOf(c.Write([]byte("wait"))), syscall.ECONNRESET)
	})
}

func TestStreamOptions(t *testing.T) {
	check(t, func() {
		l := listen(":7")
		client, server := dial(":7").(wnet.TCPStream), must(l.Accept()).(wnet.TCPStream)
		server.SetReadBuffer(5000)
		client.SetWriteDeadline(weft.Now().Add(time.Second))
		n, _ := client.Write(make([]byte, 9000))
		equal(n, 5000)
		client.SetLinger(0)
		client.Close()
		is(errOf(io.ReadAll(server)), syscall.ECONNRESET)

		echo := serveEcho("echo")
		trusting := dial("echo:7").(wnet.TCPStream)
		trusting.SetKeepAlive(false)
		echo.Crash()
		trusting.SetReadDeadline(weft.Now().Add(time.Hour))
		is(errOf(trusting.Read(make([]byte, 1))), os.ErrDeadlineExceeded)
	})
}

func TestPartition(t *testing.T) {
	check(t, func() {
		echo := serveEcho("echo")
		c := dial("echo:7")
		sim.Partition(echo)
		began := weft.Now()
		is(errOf(wnet.DialTimeout("tcp", "echo:7", time.Second)), context.DeadlineExceeded)
		equal(since(began), time.Second)
		weft.AfterFunc(5*time.Second, sim.Heal)
		is(ping(c), nil)
		equal(since(began) > 6*time.Second, true)

		echo.Cut(sim.CurrentNode())
		is(ping(c), syscall.ETIMEDOUT)
		is(errOf(wnet.Dial("tcp", "echo:7")), syscall.ETIMEDOUT)
	})
}

func TestCrashAndRestart(t *testing.T) {
	check(t, func() {
		boots, ticks, cleanUps := 0, 0, 0
		n := sim.NewNode("db", func() {
			defer func() { cleanUps++ }()
			boots++
			weft.AfterFunc(time.Minute, func() { ticks++ })
			wnet.Serve(listen(":7"), func(c net.Conn) {
				equal(sim.CurrentNode().String(), "db")
				io.Copy(c, c)
			})
		})
		weft.Sleep(1)
		busy, idle := dial("db:7"), dial("db:7")
		is(ping(busy), nil)
		n.Crash()
		equal(n.Up(), false)
		weft.AfterFunc(time.Second, n.Restart)
		is(ping(busy), syscall.ECONNRESET)
		is(errOf(idle.Read(make([]byte, 1))), syscall.ECONNRESET)
		last := dial("db:7")
		is(ping(last), nil)
		weft.Sleep(time.Hour)
		equal([3]int{boots, ticks, cleanUps}, [3]int{2, 1, 0})

		n.Go(func() { n.Crash(); sim.Failf("a thread outlived its node") })
		is(errOf(last.Read(make([]byte, 1))), syscall.ETIMEDOUT)
	})
}

func TestCrashedNodeSendsNothingAgain(t *testing.T) {
	check(t, func() {
		server := serve("server", func(c net.Conn) {
			weft.Sleep(time.Second)
			io.WriteString(c, "lost")
		})
		c := dial("server:7")
		sim.Partition(server)
		weft.Sleep(2 * time.Second)
		server.Restart()
		sim.Heal()
		got, err := io.ReadAll(c)
		equal(string(got), "")
		is(err, syscall.ECONNRESET)
	})
}

func TestHostNamesIgnoreCase(t *testing.T) {
	check(t, func() {
		serveEcho("Server")
		is(ping(dial("sERVER:7")), nil)
		listen("LocalHost:7")
	})
}

func TestDatagrams(t *testing.T) {
	check(t, func() {
		var got []byte
		sink := sim.NewNode("sink", func() {
			c := must(wnet.ListenPacket("udp", ":9"))
			for buf := make([]byte, 1); ; {
				_, from, err := c.ReadFrom(buf)
				is(err, nil)
				got = append(got, buf[0])
				c.WriteTo(buf, from)
			}
		})
		weft.Sleep(1)
		connected := must(wnet.Dial("udp", "sink:9"))
		is(ping(connected), nil)
		is(errOf(connected.Write(make([]byte, 1<<16))), syscall.EMSGSIZE)

		c := must(wnet.ListenPacket("udp", ":0"))
		burst := func(l sim.Link) []byte {
			got = nil
			sim.SetLinks(l)
			for i := range 200 {
				must(c.WriteTo([]byte{byte(i), 0}, sink.UDPAddr(9)))
			}
			weft.Sleep(time.Minute)
			return got
		}
		inOrder := burst(sim.Link{})
		equal(len(inOrder), 200)
		equal(inOrder[199], 199)
		jittered := burst(sim.Link{MaxDelay: time.Second})
		equal(len(jittered) == 200 && !bytes.Equal(jittered, inOrder), true)
		equal(len(burst(sim.Link{Duplicate: 1})), 400)
		n := len(burst(sim.Link{Loss: 0.5}))
		equal(50 < n && n < 150, true)
		weft.AfterFunc(time.Millisecond, func() { sim.Partition(sink) })
		equal(len(burst(sim.Link{MinDelay: time.Second, MaxDelay: time.Second})), 0)
	})
}
