// Chat is a gateway that sends each line from one client to all the others. It
// shows a broadcast that no slow client can hold up, timeouts for each connection,
// and a graceful shutdown on Ctrl-C.
//
//	go run ./examples/chat
//	nc localhost 7001
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/weft/weft"
	"github.com/weft/weft/wnet"
	"github.com/weft/weft/wsync"
)

const (
	longestLine  = 1024
	backlog      = 64 // lines that a client may fall behind
	writeTimeout = 10 * time.Second
	grace        = 5 * time.Second
)

func main() {
	address := flag.String("listen", "localhost:7001", "the `address` to listen on")
	idle := flag.Duration("idle", 10*time.Minute, "how long a client may be silent")
	flag.Parse()
	l, err := wnet.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	log.Print("listening on ", l.Addr())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx, l, *idle); err != nil {
		log.Fatal(err)
	}
}

// run serves until ctx ends, and then lets each client have what is queued for it.
func run(ctx context.Context, l net.Listener, idle time.Duration) error {
	r := &room{idle: idle, members: map[net.Conn]*wsync.Chan[string]{}}
	server := &wnet.Server{Handler: r.serve}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var failure error
	accepting := weft.Go(func() {
		if err := server.Serve(l); err != wnet.ErrServerClosed {
			failure = err
			stop()
		}
	})
	<-ctx.Done()
	r.close()
	limited, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	err := server.Shutdown(limited)
	accepting.Join()
	return errors.Join(failure, err)
}

type room struct {
	idle time.Duration

	mu      wsync.Mutex
	members map[net.Conn]*wsync.Chan[string] // and their outboxes; nil once closed
}

// serve writes to a client, while a second thread reads from it.
func (r *room) serve(c net.Conn) {
	outbox := r.join(c)
	if outbox == nil {
		return
	}
	weft.Go(func() { r.leave(c, r.listen(c)) }) // ends at the latest when c is closed
	for line := range outbox.All() {
		c.SetWriteDeadline(time.Now().Add(writeTimeout))
		if _, err := io.WriteString(c, line); err != nil {
			return
		}
	}
}

// listen broadcasts c's lines, and returns why there are no more.
func (r *room) listen(c net.Conn) (farewell string) {
	lines := bufio.NewScanner(c)
	lines.Buffer(make([]byte, 64), longestLine)
	for c.SetReadDeadline(time.Now().Add(r.idle)) == nil && lines.Scan() {
		r.broadcast(c, fmt.Sprintf("%v: %s\n", c.RemoteAddr(), strings.Map(printable, lines.Text())))
	}
	switch err := lines.Err(); {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return "* silent for too long\n"
	case err == bufio.ErrTooLong:
		return "* line too long\n"
	}
	return "* bye\n"
}

// printable keeps one client from sending commands to another's terminal.
func printable(r rune) rune {
	if unicode.IsPrint(r) {
		return r
	}
	return unicode.ReplacementChar
}

func (r *room) join(c net.Conn) *wsync.Chan[string] {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.members == nil {
		return nil
	}
	outbox := wsync.NewChan[string](backlog)
	outbox.TrySend(fmt.Sprintf("* welcome; %d others are here\n", len(r.members)))
	r.members[c] = outbox
	return outbox
}

func (r *room) broadcast(from net.Conn, line string) {
	r.mu.Lock()
	for c, outbox := range r.members {
		if c != from && outbox.TrySend(line) != nil {
			r.dismiss(c, "* too far behind\n")
		}
	}
	r.mu.Unlock()
	weft.Yield() // so that a burst does not fill the outboxes before their threads run
}

func (r *room) leave(c net.Conn, farewell string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dismiss(c, farewell)
}

func (r *room) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for c := range r.members {
		r.dismiss(c, "* the server is shutting down\n")
	}
	r.members = nil
}

// dismiss has c's thread end once it has emptied the outbox. The caller holds mu.
func (r *room) dismiss(c net.Conn, farewell string) {
	if outbox := r.members[c]; outbox != nil {
		outbox.TrySend(farewell)
		outbox.Close()
		delete(r.members, c)
	}
}
