// Package whttp runs HTTP handlers on virtual threads. Package net/http speaks the
// protocol, on its own goroutines:
//
//	http.ListenAndServe("localhost:8080", whttp.Handler(mux))
//
// Each request then has a thread that can be interrupted, shows in dumps, and waits
// in weft's sockets, locks and scopes without an OS thread.
package whttp

import (
	"context"
	"net/http"
	"runtime"
	"runtime/debug"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/thread"
)

// Handler returns a handler that calls h on a new virtual thread for each request.
// A panic in h is passed on to net/http, which logs it and drops the connection.
func Handler(h http.Handler) http.Handler { return HandlerOn(weft.Virtual(), h) }

// HandlerOn is Handler with threads from b. If b's scheduler refuses one, the
// response is 503.
func HandlerOn(b weft.Builder, h http.Handler) http.Handler {
	if h == nil {
		h = http.DefaultServeMux
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := &call{handler: h, w: w, r: r}
		t := b.Unstarted(c.run)
		// Until it first waits it runs as a goroutine, in this one's place. Most
		// handlers never do, or block in net/http, and a carrier would only cost them.
		(*thread.Thread)(t).Notes().Aloof = 1
		t.Start()
		c.await(t)
	})
}

type call struct {
	handler http.Handler
	w       http.ResponseWriter
	r       *http.Request

	began, returned bool
	panicked        any
}

// A handlerPanic prints with the stack of the handler, which net/http cannot see.
type handlerPanic struct{ *weft.PanicError }

func (p handlerPanic) Error() string { return p.PanicError.Error() + "\n" + string(p.Stack) }

func (c *call) run() {
	defer func() {
		if c.panicked = recover(); c.panicked != nil && c.panicked != http.ErrAbortHandler {
			c.panicked = handlerPanic{&weft.PanicError{Value: c.panicked, Stack: debug.Stack()}}
		}
	}()
	c.began = true
	c.handler.ServeHTTP(c.w, c.r)
	c.returned = true
}

// await ends as the handler did. It cannot return sooner, since the handler has w.
func (c *call) await(t *weft.Thread) {
	if t.Join() == weft.ErrInterrupted {
		t.Interrupt()
		t.JoinContext(context.Background()) // a cancelled subtask stays interrupted
	}
	switch {
	case !c.began:
		http.Error(c.w, http.StatusText(http.StatusServiceUnavailable), http.StatusServiceUnavailable)
	case c.panicked != nil:
		panic(c.panicked)
	case !c.returned:
		runtime.Goexit()
	}
}
