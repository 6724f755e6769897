// Package api is what the socket's server and the console share: requests in JSON,
// within limits.
package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"
)

// The limits, which docs/diagnostics.md states.
const (
	MostBytes    = 8 << 10 // of a request's body, and of its header
	PerSecond    = 20      // requests
	Burst        = 100
	LongestWatch = 10 * time.Minute // of a recording, or a search for leaks
)

// NewServer returns a server that does not wait long for a request.
func NewServer(h http.Handler) *http.Server {
	return &http.Server{Handler: h, MaxHeaderBytes: MostBytes, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
}

// Limit refuses the requests that exceed the rate.
func Limit(next http.Handler) http.Handler {
	var (
		mu     sync.Mutex
		repaid time.Time // when the requests so far will have been paid for
		cost   = time.Second / PerSecond
		admit  = func() bool {
			mu.Lock()
			defer mu.Unlock()
			debt := max(time.Until(repaid), 0) + cost
			if debt <= Burst*cost {
				repaid = time.Now().Add(debt)
			}
			return debt <= Burst*cost
		}
	)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if admit() {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Retry-After", "1")
		http.Error(w, fmt.Sprintf("too many requests: the limit is %d a second", PerSecond), http.StatusTooManyRequests)
	})
}

// An Error is a refusal with a status other than 400.
type Error struct {
	Status  int
	Message string
}

func (e *Error) Error() string { return e.Message }

// A Watch asks for something that lasts a while.
type Watch struct {
	For time.Duration `json:"for"`
}

// CheckWatch refuses a duration that is past the limits.
func CheckWatch(d time.Duration) error {
	if d <= 0 || d > LongestWatch {
		return fmt.Errorf("the duration is %v, want more than 0 and at most %v", d, LongestWatch)
	}
	return nil
}

// None is the request of what has no parameters.
type None struct{}

// JSON serves fn, which takes the request's body. A result may write its own JSON.
func JSON[In, Out any](fn func(context.Context, In) (Out, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var in In
		if err := decode(w, r, &in); err != nil {
			Fail(w, err)
			return
		}
		out, err := fn(r.Context(), in)
		Reply(w, out, err)
	})
}

func decode(w http.ResponseWriter, r *http.Request, in any) error {
	control := http.NewResponseController(w)
	control.SetReadDeadline(time.Now().Add(10 * time.Second))
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MostBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return &Error{http.StatusRequestEntityTooLarge, fmt.Sprintf("the request is over %d bytes", MostBytes)}
	}
	if err != nil {
		return err
	}
	control.SetReadDeadline(time.Time{})
	if len(body) == 0 {
		return nil
	}
	return json.Unmarshal(body, in)
}

// Reply sends out, or else err.
func Reply(w http.ResponseWriter, out any, err error) {
	if err != nil {
		Fail(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	if own, ok := out.(interface{ WriteJSON(io.Writer) error }); ok {
		own.WriteJSON(w)
	} else {
		json.NewEncoder(w).Encode(out)
	}
}

// Fail sends err as plain text.
func Fail(w http.ResponseWriter, err error) {
	status := http.StatusBadRequest
	if e, ok := errors.AsType[*Error](err); ok {
		status = e.Status
	}
	http.Error(w, err.Error(), status)
}

// OneAtATime refuses a request while another is in progress.
func OneAtATime(what string, next http.Handler) http.Handler {
	var busy sync.Mutex
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !busy.TryLock() {
			http.Error(w, what+" is already in progress", http.StatusConflict)
			return
		}
		defer busy.Unlock()
		next.ServeHTTP(w, r)
	})
}
