package whttp_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/internal/testkit/iokit"
	"github.com/weft/weft/task"
	"github.com/weft/weft/wnet/whttp"
)

func ExampleHandler() {
	server := httptest.NewServer(whttp.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, "virtual:", weft.Current().IsVirtual())
	})))
	defer server.Close()
	response, err := http.Get(server.URL)
	if err != nil {
		panic(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	fmt.Print(string(body))
	// Output: virtual: true
}

func TestBodiesStream(t *testing.T) {
	server := httptest.NewServer(whttp.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		is := iokit.Is
		is(t, http.NewResponseController(w).EnableFullDuplex(), nil)
		_, err := io.Copy(w, r.Body)
		is(t, err, nil)
	})))
	defer server.Close()
	sent := string(iokit.Pattern(1 << 20))
	response := iokit.Must(http.Post(server.URL, "", strings.NewReader(sent)))
	defer response.Body.Close()
	if got := iokit.Must(io.ReadAll(response.Body)); string(got) != sent {
		t.Errorf("got %d bytes back, or wrong ones", len(got))
	}
}

func call(b weft.Builder, handler func()) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	whttp.HandlerOn(b, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { handler() })).ServeHTTP(w, httptest.NewRequest("GET", "/", nil))
	return w
}

func explode() { panic("boom") }

func TestPanicReachesTheServer(t *testing.T) {
	testkit.Panics(t, "whttp_test.explode", func() { call(weft.Virtual(), explode) })
	defer func() {
		if got := recover(); got != http.ErrAbortHandler {
			t.Errorf("got %v", got)
		}
	}()
	call(weft.Virtual(), func() { panic(http.ErrAbortHandler) })
}

func TestGoexitReachesTheServer(t *testing.T) {
	iokit.Virtual(func() {
		call(weft.Virtual(), runtime.Goexit)
		t.Error("it returned")
	}).Wait(t)
}

func TestCancelledSubtaskWaitsForItsHandler(t *testing.T) {
	served := false
	handler := whttp.Handler(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		weft.Sleep(time.Hour)
		weft.Yield()
		served = true
	}))
	oneWorker := weft.Virtual().Scheduler(weft.NewPriorities("one", 1).Level(0))
	oneWorker.Start(func() {
		scope := task.Open(t.Context())
		defer scope.Close()
		scope.Go(func(context.Context) error {
			handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("GET", "/", nil))
			return nil
		})
		weft.Yield()
	}).Join()
	if !served {
		t.Error("the handler did not finish")
	}
}

func TestRefusal(t *testing.T) {
	full := weft.SchedulerFunc(func(weft.Runnable) error { return errors.New("full") })
	if w := call(weft.Virtual().Scheduler(full), explode); w.Code != http.StatusServiceUnavailable {
		t.Errorf("got status %d", w.Code)
	}
}
