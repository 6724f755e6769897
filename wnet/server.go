package wnet

import (
	"context"
	"errors"
	"log"
	"net"
	"slices"
	"syscall"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/shard"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/park"
)

// ErrServerClosed is what Serve returns after Shutdown or Close.
var ErrServerClosed = errors.New("wnet: server closed")

// The pauses after a failed Accept double between these.
const (
	shortestPause = 5 * time.Millisecond
	longestPause  = time.Second
)

// Serve calls handler on a new virtual thread for each connection that l accepts,
// and closes the connection afterwards. See [Server.Serve].
func Serve(l net.Listener, handler func(net.Conn)) error { return (&Server{Handler: handler}).Serve(l) }

// A Server runs a thread for each connection. Set its fields before Serve.
type Server struct {
	// Handler serves a connection, which is closed when it returns.
	Handler func(net.Conn)
	// Threads makes the handlers' threads. As in any thread, a panic ends the
	// process, unless this has OnPanic.
	Threads weft.Builder
	// OnError is told of the failures that Serve outlives, such as running out of
	// descriptors. By default they go to package log.
	OnError func(error)

	mu        shard.Mutex
	closed    bool
	listeners []*net.Listener
	sessions  *session // the newest first
	count     int
	waiters   []*thread.Thread // in Shutdown
}

type session struct {
	server     *Server
	conn       net.Conn
	thread     *weft.Thread
	next, prev *session
}

// Serve accepts connections until l fails, the caller is interrupted or the server
// is closed, and returns why. It closes l, and does not wait for the handlers. When
// descriptors or memory run out it pauses and tries again.
func (s *Server) Serve(l net.Listener) error {
	if s.Handler == nil {
		panic("wnet: a Server needs a Handler")
	}
	defer l.Close()
	if !s.whileOpen(func() { s.listeners = append(s.listeners, &l) }) {
		return ErrServerClosed
	}
	defer s.whileOpen(func() {
		s.listeners = slices.DeleteFunc(s.listeners, func(other *net.Listener) bool { return other == &l })
	})
	for pause := shortestPause; ; {
		c, err := l.Accept()
		if err == nil {
			pause = shortestPause
			s.start(c)
			continue
		}
		if s.Closing() {
			return ErrServerClosed
		}
		if !passes(err) {
			return err
		}
		s.report(err)
		if err := weft.Sleep(pause); err != nil {
			return err
		}
		pause = min(2*pause, longestPause)
	}
}

// passes reports whether a later Accept may succeed. Besides shortages, Linux gives
// Accept the network errors of the new connection.
func passes(err error) bool {
	errno, _ := errors.AsType[syscall.Errno](err)
	switch errno {
	case syscall.EMFILE, syscall.ENFILE, syscall.ENOBUFS, syscall.ENOMEM, syscall.ECONNRESET, syscall.ECONNABORTED,
		syscall.EPROTO, syscall.ENETDOWN, syscall.ENETUNREACH, syscall.EHOSTDOWN, syscall.EHOSTUNREACH:
		return true
	}
	return false
}

func (s *Server) report(err error) {
	if s.OnError != nil {
		s.OnError(err)
	} else {
		log.Print("wnet: ", err)
	}
}

// whileOpen calls fn under the lock, unless the server is closed.
func (s *Server) whileOpen(fn func()) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		fn()
	}
	return !s.closed
}

func (s *Server) start(c net.Conn) {
	n := &session{server: s, conn: c}
	// A closure and not a method value, which would keep one more frame.
	n.thread = s.Threads.Unstarted(func() {
		defer n.end()
		n.server.Handler(n.conn)
	})
	if !s.whileOpen(n.link) {
		c.Close()
	} else if err := n.thread.Start(); err != nil {
		n.end()
		s.report(err)
	}
}

func (n *session) link() {
	s := n.server
	if n.next = s.sessions; n.next != nil {
		n.next.prev = n
	}
	s.sessions = n
	s.count++
}

func (n *session) end() {
	n.conn.Close()
	s := n.server
	var waiters []*thread.Thread
	s.mu.Lock()
	if n.prev != nil {
		n.prev.next = n.next
	} else {
		s.sessions = n.next
	}
	if n.next != nil {
		n.next.prev = n.prev
	}
	if s.count--; s.count == 0 {
		waiters, s.waiters = s.waiters, nil
	}
	s.mu.Unlock()
	for _, t := range waiters {
		t.Signal(thread.Wakeup)
	}
}

// Connections returns how many handlers are running.
func (s *Server) Connections() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.count
}

// Closing reports whether Shutdown or Close has been called. A handler can check it
// between requests.
func (s *Server) Closing() bool { return !s.whileOpen(func() {}) }

// Shutdown stops accepting, and waits for the handlers to return. If ctx ends first,
// it calls Close and returns ctx.Err().
func (s *Server) Shutdown(ctx context.Context) error {
	s.stopAccepting()
	me := thread.Current()
	s.mu.Lock()
	if s.count > 0 {
		s.waiters = append(s.waiters, me)
	}
	s.mu.Unlock()
	w := park.Wait{Context: ctx}
	err := w.Until(me, func() bool { return s.Connections() == 0 })
	if err != nil {
		s.Close()
	}
	return err
}

// Close stops accepting, closes every connection and interrupts its handler. It does
// not wait for them; a Shutdown afterwards does.
func (s *Server) Close() {
	s.stopAccepting()
	s.mu.Lock()
	sessions := make([]*session, 0, s.count)
	for n := s.sessions; n != nil; n = n.next {
		sessions = append(sessions, n)
	}
	s.mu.Unlock()
	for _, n := range sessions {
		if wrapper, ok := n.conn.(interface{ NetConn() net.Conn }); ok {
			wrapper.NetConn().Close() // TLS's own Close can wait for seconds
		} else {
			n.conn.Close()
		}
		n.thread.Interrupt()
	}
}

func (s *Server) stopAccepting() {
	var listeners []*net.Listener
	s.mu.Lock()
	s.closed, listeners, s.listeners = true, s.listeners, nil
	s.mu.Unlock()
	for _, l := range listeners {
		(*l).Close()
	}
}
