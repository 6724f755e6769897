//go:build unix

package wnet_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/net/nettest"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/internal/testkit/iokit"
	"github.com/weft/weft/park"
	"github.com/weft/weft/wnet"
)

var is = iokit.Is

func must[T any](v T, err error) T { return iokit.Must(v, err) }

func TestOtherPollers(t *testing.T) { iokit.OnOtherPollers(t) }

func localAddress(t testing.TB, network string) string {
	if network == "tcp" || network == "udp" {
		return "127.0.0.1:0"
	}
	dir := must(os.MkdirTemp("", "wnet")) // TempDir's names can be too long for a socket
	t.Cleanup(func() { os.RemoveAll(dir) })
	return filepath.Join(dir, "s")
}

func listen(t testing.TB, network string) net.Listener {
	l := must(wnet.Listen(network, localAddress(t, network)))
	t.Cleanup(func() { l.Close() })
	return l
}

func connect(t testing.TB, l net.Listener) (client, server net.Conn) {
	client = must(wnet.Dial(l.Addr().Network(), l.Addr().String()))
	server = must(l.Accept())
	t.Cleanup(func() {
		client.Close()
		server.Close()
	})
	return client, server
}

// pair returns the two ends of a TCP connection whose buffers fill soon.
func pair(t testing.TB) (a, b wnet.TCPStream) {
	client, server := connect(t, listen(t, "tcp"))
	a, b = client.(wnet.TCPStream), server.(wnet.TCPStream)
	is(t, a.SetWriteBuffer(64<<10), nil)
	is(t, b.SetReadBuffer(128<<10), nil)
	return a, b
}

// flood is more than a pair's buffers hold.
var flood = iokit.Pattern(1 << 20)

func send(t testing.TB, c net.Conn, text string) {
	t.Helper()
	_, err := io.WriteString(c, text)
	is(t, err, nil)
}

func expect(t testing.TB, c net.Conn, want string) {
	t.Helper()
	got := make([]byte, len(want))
	if n, err := io.ReadFull(c, got); string(got) != want {
		t.Errorf("read %d bytes, %.40q, %v; want %d, %.40q", n, got, err, len(want), want)
	}
}

func readError(c net.Conn) error {
	_, err := c.Read(make([]byte, 16))
	return err
}

// onThreads makes each call on a virtual thread, since nettest uses goroutines.
type onThreads struct{ net.Conn }

func (c onThreads) Read(p []byte) (n int, err error) {
	weft.Go(func() { n, err = c.Conn.Read(p) }).Join()
	return n, err
}

func (c onThreads) Write(p []byte) (n int, err error) {
	weft.Go(func() { n, err = c.Conn.Write(p) }).Join()
	return n, err
}

func TestConnContract(t *testing.T) {
	t.Parallel()
	for _, network := range []string{"tcp", "unix"} {
		for name, wrap := range map[string]func(net.Conn) net.Conn{
			"goroutines": func(c net.Conn) net.Conn { return c },
			"threads":    func(c net.Conn) net.Conn { return onThreads{c} },
		} {
			if testing.Short() && network == "unix" {
				continue
			}
			t.Run(network+"/"+name, func(t *testing.T) {
				t.Parallel()
				nettest.TestConn(t, func() (net.Conn, net.Conn, func(), error) {
					a, b := connect(t, listen(t, network))
					return wrap(a), wrap(b), func() { a.Close(); b.Close() }, nil
				})
			})
		}
	}
}

func TestOneCarrierServesBothEnds(t *testing.T) {
	t.Parallel()
	if !testkit.Isolated(t, "WEFT=carriers=1", "GOMAXPROCS=1") {
		return
	}
	l, message := listen(t, "tcp"), iokit.Pattern(16<<20)
	weft.Go(func() { wnet.Serve(l, func(c net.Conn) { io.Copy(c, c) }) })
	iokit.Virtual(func() {
		c := must(wnet.Dial("tcp", l.Addr().String()))
		defer c.Close()
		weft.Go(func() { c.Write(message) })
		expect(t, c, string(message))
	}).Wait(t)
}

func TestReaderAndWriterWaitAtOnce(t *testing.T) {
	iokit.OnEverySort(t, func(t *testing.T, start iokit.Starter) {
		a, b := pair(t)
		reader := start(func() { expect(t, a, "reply") }).Parked(t)
		writer := start(func() { send(t, a, string(flood)) }).Parked(t)
		send(t, b, "reply")
		reader.Wait(t)
		expect(t, b, string(flood))
		writer.Wait(t)
	})
}

func TestTimeoutLeavesSocketUsable(t *testing.T) {
	iokit.OnEverySort(t, func(t *testing.T, start iokit.Starter) {
		l := listen(t, "tcp")
		timed := l.(interface{ SetDeadline(time.Time) error })
		timed.SetDeadline(time.Now().Add(time.Millisecond))
		start(func() {
			_, err := l.Accept()
			is(t, err, os.ErrDeadlineExceeded)
		}).Wait(t)
		timed.SetDeadline(time.Time{})
		a, b := connect(t, l)

		// The deadline of a call in progress is set, and then brought forward.
		reader := start(func() {
			err := readError(a)
			if failure, ok := err.(*net.OpError); !ok || !failure.Timeout() || failure.Op != "read" || failure.Addr.String() != a.RemoteAddr().String() {
				t.Errorf("got %#v", err)
			}
		}).Parked(t)
		a.SetReadDeadline(time.Now().Add(time.Hour))
		deadline := time.Now().Add(2 * time.Millisecond)
		a.SetReadDeadline(deadline)
		reader.Wait(t)
		if time.Now().Before(deadline) {
			t.Error("the read timed out early")
		}
		send(t, b, "late")
		is(t, readError(a), os.ErrDeadlineExceeded)
		a.SetReadDeadline(time.Now().Add(time.Hour))
		reader = start(func() { expect(t, a, "later") }).Parked(t)
		send(t, b, "r")
		reader.Wait(t)
		if n := park.PendingTimers(); n != 0 {
			t.Errorf("%d timers are left", n)
		}
	})
}

func TestCloseWakesEveryone(t *testing.T) {
	iokit.NoLeaks(t)
	iokit.OnEverySort(t, func(t *testing.T, start iokit.Starter) {
		a, b := pair(t)
		l, p := listen(t, "tcp"), must(wnet.ListenPacket("udp", "127.0.0.1:0"))
		var jobs []*iokit.Job
		for range 3 {
			for _, call := range []func() error{
				func() error { return readError(a) },
				func() error { return wnet.WaitReadable(a) },
				func() error { _, err := a.Write(flood); return err },
				func() error { _, err := l.Accept(); return err },
				func() error { _, _, err := p.ReadFrom(make([]byte, 1)); return err },
			} {
				jobs = append(jobs, start(func() { is(t, call(), net.ErrClosed) }).Parked(t))
			}
		}
		for _, c := range []io.Closer{a, l, p} {
			is(t, c.Close(), nil)
			is(t, c.Close(), net.ErrClosed)
		}
		for _, j := range jobs {
			j.Wait(t)
		}
		is(t, a.SetDeadline(time.Now()), net.ErrClosed)
		is(t, a.SetNoDelay(true), net.ErrClosed)
		start(func() { must(io.Copy(io.Discard, b)) }).Wait(t)
	})
}

// A ring's poll keeps a socket open, unless it is cancelled.
func TestCloseOfWatchedSocketReachesPeer(t *testing.T) {
	a, b := pair(t)
	reader := iokit.Virtual(func() { is(t, readError(a), net.ErrClosed) }).Parked(t)
	peer := iokit.Virtual(func() { is(t, readError(b), io.EOF) }).Parked(t)
	a.Close()
	reader.Wait(t)
	peer.Wait(t)
}

func TestEndsOfAConnection(t *testing.T) {
	for name, c := range map[string]struct {
		write bool
		end   func(near, far wnet.TCPStream)
		want  error
	}{
		"close":            {false, func(_, far wnet.TCPStream) { far.Close() }, io.EOF},
		"half close":       {false, func(_, far wnet.TCPStream) { far.CloseWrite() }, io.EOF},
		"reset":            {false, func(_, far wnet.TCPStream) { far.SetLinger(0); far.Close() }, syscall.ECONNRESET},
		"read shutdown":    {false, func(near, _ wnet.TCPStream) { near.CloseRead() }, io.EOF},
		"write shutdown":   {true, func(near, _ wnet.TCPStream) { near.CloseWrite() }, syscall.EPIPE},
		"reset in a write": {true, func(_, far wnet.TCPStream) { far.SetLinger(0); far.Close() }, syscall.ECONNRESET},
	} {
		t.Run(name, func(t *testing.T) {
			iokit.OnEverySort(t, func(t *testing.T, start iokit.Starter) {
				near, far := pair(t)
				j := start(func() {
					if !c.write {
						is(t, readError(near), c.want)
					} else if n, err := near.Write(flood); n == 0 || n == len(flood) || !errors.Is(err, c.want) {
						t.Errorf("wrote %d, %v; want a part, %v", n, err, c.want)
					}
				}).Parked(t)
				c.end(near, far)
				j.Wait(t)
			})
		})
	}
}

// One event then stands for both, and the short read must not be taken to have
// drained the socket.
func TestDataAndEndArriveTogether(t *testing.T) {
	iokit.OnEverySort(t, func(t *testing.T, start iokit.Starter) {
		a, b := pair(t)
		raw := must(b.SyscallConn())
		j := start(func() {
			waits := 0
			raw.Read(func(uintptr) bool { // waits without reading
				if waits++; waits == 1 {
					send(t, a, "last")
					a.CloseWrite()
				}
				return waits > 1
			})
			weft.Sleep(time.Millisecond)
			if got := must(io.ReadAll(b)); string(got) != "last" {
				t.Errorf("got %q", got)
			}
		})
		j.Wait(t)
	})
}

func TestWriterToHalfClosedPeerDoesNotSpin(t *testing.T) {
	a, b := pair(t)
	b.CloseWrite()
	a.SetWriteDeadline(time.Now().Add(50 * time.Millisecond))
	refusals := 0
	iokit.Virtual(func() {
		is(t, must(a.SyscallConn()).Write(func(fd uintptr) bool {
			for {
				if _, err := syscall.Write(int(fd), flood); err != nil {
					refusals++
					return false
				}
			}
		}), os.ErrDeadlineExceeded)
	}).Wait(t)
	if refusals > 20 {
		t.Errorf("woken %d times", refusals)
	}
}

func TestInterruptLosesNothing(t *testing.T) {
	iokit.OnEverySort(t, func(t *testing.T, start iokit.Starter) {
		a, b := pair(t)
		l := listen(t, "tcp")
		written := 0
		for _, call := range []func() error{
			func() error { return readError(b) },
			func() error { _, err := l.Accept(); return err },
			func() (err error) { written, err = a.Write(flood); return err },
		} {
			j := start(func() {
				is(t, call(), weft.ErrInterrupted)
				if weft.Interrupted() {
					t.Error("the flag is still set")
				}
			}).Parked(t)
			j.Thread.Interrupt()
			j.Wait(t)
		}
		rest := start(func() { send(t, a, string(flood[written:])) })
		expect(t, b, string(flood))
		rest.Wait(t)
		connect(t, l)
	})
}

func TestInterruptWaitsForAReadThatBlocks(t *testing.T) {
	a, b := pair(t)
	iokit.Virtual(func() {
		buffer := make([]byte, 16)
		send(t, a, "short")
		must(b.Read(buffer))
		send(t, a, "more")
		weft.Sleep(time.Millisecond)
		weft.Current().Interrupt()
		if n, err := b.Read(buffer); err == nil && string(buffer[:n]) == "more" {
			is(t, readError(b), weft.ErrInterrupted)
		} else { // the kernel had yet to deliver it
			is(t, err, weft.ErrInterrupted)
			expect(t, b, "more")
		}
	}).Wait(t)
}

func TestQueuedWritesStayWhole(t *testing.T) {
	a, b := pair(t)
	const writers, size = 6, 512 << 10
	var jobs []*iokit.Job
	for i := range writers {
		jobs = append(jobs, iokit.Virtual(func() {
			_, err := a.Write(bytes.Repeat([]byte{byte(i)}, size))
			if i == 1 {
				is(t, err, weft.ErrInterrupted)
			} else {
				is(t, err, nil)
			}
		}).Parked(t))
	}
	jobs[1].Thread.Interrupt()
	jobs[1].Wait(t)
	for got := make([]byte, size); len(jobs) > 1; jobs = jobs[1:] {
		if must(io.ReadFull(b, got)); bytes.Count(got, got[:1]) != size {
			t.Fatal("two writes were mixed")
		}
	}
}

func TestWriteBuffers(t *testing.T) {
	a, b := pair(t)
	v := net.Buffers{nil}
	v = append(slices.AppendSeq(v, slices.Chunk(flood, 333)), nil) // more than one writev takes
	j := iokit.Virtual(func() {
		if n, err := wnet.WriteBuffers(a, &v); n != int64(len(flood)) || err != nil || len(v) != 0 {
			t.Errorf("wrote %d, %v, and left %d buffers", n, err, len(v))
		}
	}).Parked(t)
	expect(t, b, string(flood))
	j.Wait(t)
}

func TestPooledReadHoldsNothingWhileItWaits(t *testing.T) {
	a, b := pair(t)
	var buffer wnet.Buffer
	for _, text := range []string{"one", "two"} {
		j := iokit.Virtual(func() { is(t, wnet.ReadPooled(b, &buffer), nil) }).Parked(t)
		if buffer.Bytes() != nil {
			t.Error("it has a buffer")
		}
		b.SetDeadline(time.Time{}) // orders that look before the reader's next step
		send(t, a, text)
		if j.Wait(t); string(buffer.Bytes()) != text {
			t.Errorf("got %q, want %q", buffer.Bytes(), text)
		}
	}
	a.Close()
	if err := wnet.ReadPooled(b, &buffer); err != io.EOF || buffer.Bytes() != nil {
		t.Errorf("at the end: %v, %q", err, buffer.Bytes())
	}
}

func TestWaitReadableTakesNothing(t *testing.T) {
	iokit.OnEverySort(t, func(t *testing.T, start iokit.Starter) {
		a, b := pair(t)
		j := start(func() {
			is(t, wnet.WaitReadable(b), nil)
			is(t, wnet.WaitReadable(b), nil)
			expect(t, b, "x")
		}).Parked(t)
		send(t, a, "x")
		j.Wait(t)
	})
	foreign, _ := net.Pipe()
	is(t, wnet.WaitReadable(foreign), errors.ErrUnsupported)
}

func TestTLS(t *testing.T) {
	certified := httptest.NewTLSServer(nil)
	certified.Close()
	a, b := pair(t)
	weft.Go(func() {
		var buffer wnet.Buffer
		for c := tls.Server(b, certified.TLS); wnet.ReadPooled(c, &buffer) == nil; {
			c.Write(buffer.Bytes())
		}
	})
	iokit.Virtual(func() {
		c := tls.Client(a, &tls.Config{InsecureSkipVerify: true})
		is(t, c.Handshake(), nil)
		weft.Go(func() { c.Write(flood) })
		expect(t, c, string(flood))
	}).Wait(t)
}

func TestUnderNetHTTP(t *testing.T) {
	l := listen(t, "tcp")
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Write(flood) })}
	go server.Serve(l)
	defer server.Close()
	client := &http.Client{Transport: &http.Transport{DialContext: wnet.DialContext}}
	defer client.CloseIdleConnections()
	for range 3 {
		response := must(client.Get("http://" + l.Addr().String()))
		if !bytes.Equal(must(io.ReadAll(response.Body)), flood) {
			t.Error("wrong body")
		}
		response.Body.Close()
	}
}

func TestDatagrams(t *testing.T) {
	for _, network := range []string{"udp", "unixgram"} {
		t.Run(network, func(t *testing.T) {
			iokit.OnEverySort(t, func(t *testing.T, start iokit.Starter) {
				a, b := must(wnet.ListenPacket(network, localAddress(t, network))), must(wnet.ListenPacket(network, localAddress(t, network)))
				defer a.Close()
				defer b.Close()
				messages := []string{"one", "", "three"}
				j := start(func() {
					for _, want := range messages {
						got := make([]byte, 16)
						if n, from, err := b.ReadFrom(got); err != nil || string(got[:n]) != want || from.String() != a.LocalAddr().String() || from.Network() != network {
							t.Errorf("got %q from %v, %v", got[:n], from, err)
						}
					}
				}).Parked(t)
				for _, text := range messages {
					must(a.WriteTo([]byte(text), b.LocalAddr()))
				}
				j.Wait(t)

				c := must(wnet.Dial(network, b.LocalAddr().String()))
				defer c.Close()
				send(t, c, "connected")
				expect(t, b.(net.Conn), "connected")
				_, err := c.(net.PacketConn).WriteTo(nil, a.LocalAddr())
				is(t, err, net.ErrWriteToConnected)
				for _, bad := range []net.Addr{nil, &net.TCPAddr{}, (*net.UDPAddr)(nil)} {
					_, err = a.WriteTo(nil, bad)
					is(t, err, syscall.EINVAL)
				}
			})
		})
	}
}

func TestIPv6(t *testing.T) {
	l, err := wnet.Listen("tcp", "[::1]:0")
	if err != nil {
		t.Skip(err)
	}
	defer l.Close()
	if a, b := connect(t, l); a.LocalAddr().String() != b.RemoteAddr().String() {
		t.Errorf("%v is seen as %v", a.LocalAddr(), b.RemoteAddr())
	}
	p := must(wnet.ListenPacket("udp", "[::1]:0"))
	defer p.Close()
	must(p.WriteTo([]byte("x"), p.LocalAddr()))
	if _, from, err := p.ReadFrom(make([]byte, 1)); err != nil || from.String() != p.LocalAddr().String() {
		t.Errorf("from %v, %v", from, err)
	}
}

func checkOptions(t *testing.T, c net.Conn) {
	must(c.(syscall.Conn).SyscallConn()).Control(func(fd uintptr) {
		if must(syscall.GetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_NODELAY)) == 0 ||
			must(syscall.GetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_KEEPALIVE)) == 0 {
			t.Error("a connection lacks net's options")
		}
	})
}

func TestAddressesAndOptions(t *testing.T) {
	l := listen(t, "tcp")
	a, b := connect(t, l)
	if a.LocalAddr().String() != b.RemoteAddr().(*net.TCPAddr).String() || b.LocalAddr().String() != l.Addr().String() {
		t.Errorf("%v-%v is seen as %v-%v", a.LocalAddr(), a.RemoteAddr(), b.RemoteAddr(), b.LocalAddr())
	}
	checkOptions(t, a)
	checkOptions(t, b)
	accepting := iokit.Virtual(func() {
		c := must(l.Accept())
		checkOptions(t, c)
		c.Close()
	}).Parked(t)
	defer must(wnet.Dial("tcp", l.Addr().String())).Close()
	accepting.Wait(t)

	_, err := wnet.Listen("tcp", l.Addr().String())
	is(t, err, syscall.EADDRINUSE)

	shared := wnet.ListenConfig{ReusePort: true}
	first := must(shared.Listen(t.Context(), "tcp", "127.0.0.1:0"))
	must(shared.Listen(t.Context(), "tcp", first.Addr().String())).Close()
	first.Close()

	unix := listen(t, "unix")
	must(os.Stat(unix.Addr().String()))
	unix.Close()
	_, err = os.Stat(unix.Addr().String())
	is(t, err, os.ErrNotExist)
}

func TestDialFailures(t *testing.T) {
	iokit.NoLeaks(t)
	l := listen(t, "unix")
	l.Close()
	_, err := wnet.Dial("unix", l.Addr().String())
	is(t, err, syscall.ENOENT)
	if _, err := wnet.Dial("carrier pigeon", ""); !errors.As(err, new(net.UnknownNetworkError)) {
		t.Error(err)
	}
	address := listen(t, "tcp").Addr().String()
	slow := wnet.Dialer{ControlContext: func(ctx context.Context, _, _ string, _ syscall.RawConn) error {
		<-ctx.Done()
		return ctx.Err()
	}}
	iokit.OnEverySort(t, func(t *testing.T, start iokit.Starter) {
		j := start(func() {
			_, err := slow.Dial("tcp", address)
			is(t, err, weft.ErrInterrupted)
		}).Parked(t)
		j.Thread.Interrupt()
		j.Wait(t)
		ctx, cancel := context.WithCancel(t.Context())
		j = start(func() {
			_, err := slow.DialContext(ctx, "tcp", address)
			is(t, err, context.Canceled)
		}).Parked(t)
		cancel()
		j.Wait(t)
	})
}

func TestAdoption(t *testing.T) {
	iokit.NoLeaks(t)
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	original := must(net.Dial("tcp", l.Addr().String()))
	l = must(wnet.AdoptListener(l))
	defer l.Close()
	b := must(l.Accept())
	defer b.Close()
	checkOptions(t, b)
	send(t, b, "early")
	a := must(wnet.Adopt(original))
	defer a.Close()
	is(t, readError(original), net.ErrClosed)
	expect(t, a, "early")
	if again := must(wnet.Adopt(a)); again != a {
		t.Error("adopted twice")
	}
	_, err := wnet.Adopt(original)
	is(t, err, net.ErrClosed)

	foreign, far := net.Pipe()
	if _, err := wnet.Adopt(foreign); err == nil {
		t.Error("adopted a net.Pipe")
	}
	go io.WriteString(far, "still open")
	expect(t, foreign, "still open")
}

func TestInSynctestBubble(t *testing.T) {
	a, b := pair(t)
	reading := make(chan *weft.Thread, 1)
	go func() {
		(&iokit.Job{Thread: <-reading}).Parked(t)
		send(t, a, "x")
	}()
	synctest.Test(t, func(t *testing.T) {
		reading <- weft.Current()
		expect(t, b, "x")
	})
}
