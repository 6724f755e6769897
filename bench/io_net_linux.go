package main

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/bench/load"
	"github.com/weft/weft/bench/measure"
	"github.com/weft/weft/park"
	"github.com/weft/weft/wnet"
	"github.com/weft/weft/wnet/whttp"
)

var gnet = goProgram("peers/gnet")

func init() {
	oneCPU := []string{"GOMAXPROCS=1"}
	// The bare loop is the most that the kernel allows.
	echoTargets := []target{
		{unit: "cpu-ns/req", peer: "go", ratio: 1.25, or: &target{peer: "bare-epoll", ratio: 0.9}},
		{unit: "p99-ns", peer: "go", ratio: 1},
	}
	for _, size := range []int{64, 16 << 10} {
		for _, connections := range []int{1, 64, 1000} {
			job := load.Job{Connections: connections, Size: size, Pinned: true}
			register(workload{
				name:  fmt.Sprintf("io/echo-%dB-%d", size, connections),
				about: fmt.Sprintf("TCP echo of %d bytes on %d connections; the server has one CPU", size, connections),
				sides: echoSides(job), targets: echoTargets, env: oneCPU,
			})
		}
	}
	for _, connections := range []int{1, 64} {
		register(workload{
			name:  fmt.Sprintf("io/echo-unpinned-%d", connections),
			about: "TCP echo of 64 bytes; the server and the client share every CPU",
			sides: echoSides(load.Job{Connections: connections, Size: 64}), targets: echoTargets,
		})
	}
	plain := load.Job{Connections: 64, Size: 64, Pinned: true}
	idle := load.Job{Connections: million, Size: 64, Idle: true}
	idleTLS := load.Job{Connections: 4000, Size: 64, Idle: true, TLS: true}
	register(workload{
		name: "io/echo-goroutines-64", about: "TCP echo by plain goroutines on wnet's sockets", env: oneCPU,
		sides: versus(func() { echoOnGoroutines(wnet.Listen, plain) }, func() { echoOnGoroutines(net.Listen, plain) }),
	}, workload{
		name: "io/echo-sparse", about: "TCP echo on one connection, with a pause of 2 ms after each",
		sides: echoSides(load.Job{Connections: 1, Size: 64, Pause: 2 * time.Millisecond}),
	}, workload{
		name: "io/dial", about: "8 threads each connect to a listener in this process, and close",
		sides: versus(func() { dials(wnet.Dial, func(fn func()) { weft.Go(fn) }) }, func() { dials(net.Dial, goroutine) }),
	}, workload{
		name: "io/connect-echo-close", about: "a new TCP connection for each echo, 64 at a time", env: oneCPU,
		sides: echoSides(load.Job{Connections: 64, Size: 64, Churn: true, Pinned: true}),
	}, workload{
		name: "io/idle-connection", about: "resident memory of a connection after one echo, with as many as may be open",
		sides: echoSides(idle), targets: []target{{unit: "B/conn", most: 1000}},
	}, workload{
		name: "io/idle-tls-connection", about: "the same with TLS, on 4,000 connections", slow: true,
		sides: versus(func() { echoOnThreads(idleTLS) }, func() { echoOnGoroutines(net.Listen, idleTLS) }),
	})
	for _, c := range []struct {
		name string
		job  load.Job
		env  []string
	}{
		{"io/http-1", load.Job{Connections: 1, HTTP: true, Pinned: true}, oneCPU},
		{"io/http-64", load.Job{Connections: 64, HTTP: true, Pinned: true}, oneCPU},
		{"io/http-unpinned-64", load.Job{Connections: 64, HTTP: true}, nil},
	} {
		register(workload{
			name: c.name, about: "net/http with a virtual thread for each request, and without", env: c.env,
			sides:   versus(func() { serveHTTP(whttp.Handler(hello), c.job) }, func() { serveHTTP(hello, c.job) }),
			targets: []target{{unit: "cpu-ns/req", ratio: 0.9}},
		})
	}
}

func echoSides(job load.Job) []side {
	sides := []side{
		{name: "weft", run: func() { echoOnThreads(job) }},
		{name: "go", run: func() { echoOnGoroutines(net.Listen, job) }},
		{name: "gnet", program: gnet, args: []string{job.Flag()}},
	}
	if !job.Idle && !job.Churn {
		// The loop never yields, so the measuring needs a processor of its own.
		sides = append(sides, side{name: "bare-epoll", run: func() { echoOnBareEpoll(job) }, env: []string{"GOMAXPROCS=2"}})
	}
	if job.Pinned && job.Connections == 64 && job.Size == 64 {
		sides = append(sides, side{name: "weft-epoll", run: sides[0].run, env: []string{"WEFT=poller=epoll"}})
		if park.ProbeRing() == nil {
			sides = append(sides, side{name: "weft-uring", run: sides[0].run, env: []string{"WEFT=poller=io_uring"}})
		}
	}
	return sides
}

type listenFunc func(network, address string) (net.Listener, error)

func listenFor(job load.Job, listen listenFunc) (l net.Listener, port int) {
	l, err := listen("tcp4", "127.0.0.1:0")
	measure.Check(err)
	port = l.Addr().(*net.TCPAddr).Port
	if job.TLS {
		withCertificate := httptest.NewTLSServer(nil)
		withCertificate.Close()
		l = tls.NewListener(l, withCertificate.TLS)
	}
	return l, port
}

func echoOnThreads(job load.Job) {
	l, port := listenFor(job, wnet.Listen)
	handler := echoPooled
	if job.TLS {
		handler = func(c net.Conn) { echoBuffered(c, job.Size) }
	}
	go onThread(func() { measure.Check(wnet.Serve(l, handler)) })()
	job.Run(port)
}

func echoPooled(c net.Conn) {
	var b wnet.Buffer
	for wnet.ReadPooled(c, &b) == nil {
		c.Write(b.Bytes())
	}
}

func echoOnGoroutines(listen listenFunc, job load.Job) {
	l, port := listenFor(job, listen)
	go func() {
		for {
			c, err := l.Accept()
			measure.Check(err)
			go echoBuffered(c, job.Size)
		}
	}()
	job.Run(port)
}

func echoBuffered(c net.Conn, size int) {
	defer c.Close()
	for buffer := make([]byte, max(size, 4096)); ; {
		n, err := c.Read(buffer)
		if err != nil {
			return
		}
		c.Write(buffer[:n])
	}
}

func dials(dial func(network, address string) (net.Conn, error), start func(func())) {
	const dialers, each = 8, 100
	l, _ := listenFor(load.Job{}, net.Listen)
	go func() {
		for {
			c, err := l.Accept()
			measure.Check(err)
			c.Close()
		}
	}()
	measure.PerOp(dialers*each, func() {
		var done sync.WaitGroup
		done.Add(dialers)
		for range dialers {
			start(func() {
				defer done.Done()
				for range each {
					c, err := dial("tcp", l.Addr().String())
					measure.Check(err)
					c.(wnet.TCPStream).SetLinger(0) // leave no port in TIME_WAIT
					c.Close()
				}
			})
		}
		done.Wait()
	})
}

var hello = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "hello\n") })

func serveHTTP(h http.Handler, job load.Job) {
	l, port := listenFor(job, net.Listen)
	go http.Serve(l, h)
	job.Run(port)
}
