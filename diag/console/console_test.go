package console_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft/diag"
	"github.com/weft/weft/diag/console"
	"github.com/weft/weft/internal/testkit"
)

const token = "0123456789abcdef"

// A mockProcess counts what is done to it.
type mockProcess struct {
	diag.Process
	actions int
}

func (p *mockProcess) Info(context.Context) (diag.Info, error) { return diag.Info{PID: 1}, nil }

func (p *mockProcess) Snapshot(context.Context, diag.DumpOptions) (*diag.Dump, error) {
	p.actions++
	return new(diag.Dump), nil
}

func (p *mockProcess) Record(context.Context, time.Duration) (*diag.Recording, error) {
	p.actions++
	return new(diag.Recording), nil
}

func (p *mockProcess) Leaks(context.Context, diag.LeakOptions) (*diag.LeakReport, error) {
	p.actions++
	return new(diag.LeakReport), nil
}

func newConsole(t *testing.T, o console.Options) http.Handler {
	o.Token = token
	c, err := console.New(o)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// ask calls the handler, with no network. route is a method, a path and perhaps a body.
func ask(h http.Handler, route string, edits ...func(*http.Request)) *httptest.ResponseRecorder {
	parts := append(strings.SplitN(route, " ", 3), "")
	r := httptest.NewRequest(parts[0], "http://127.0.0.1:7070"+parts[1], strings.NewReader(parts[2]))
	r.Header.Set("Authorization", "Bearer "+token)
	for _, edit := range edits {
		edit(r)
	}
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

func header(name, value string) func(*http.Request) {
	return func(r *http.Request) { r.Header.Set(name, value) }
}

func host(name string) func(*http.Request) { return func(r *http.Request) { r.Host = name } }

func TestGuards(t *testing.T) {
	p := new(mockProcess)
	c := newConsole(t, console.Options{Process: p, Hosts: []string{"admin.test"}})
	for _, try := range []struct {
		route string
		edit  func(*http.Request)
		want  int
	}{
		{"POST /api/dump", header("Authorization", ""), 401},
		{"POST /api/dump", header("Authorization", "Bearer "+token[1:]), 401},
		{"GET /api/status?token=" + token, header("Authorization", ""), 401},
		{"POST /api/dump", host("rebound.test:7070"), 403},
		{"POST /api/dump", host("localhost.rebound.test"), 403},
		{"GET /", host("rebound.test"), 403},
		{"POST /api/dump", header("Origin", "http://other.test"), 403},
		{"POST /api/dump", header("Origin", "http://127.0.0.1:7071"), 403},
		{"POST /api/dump", header("Origin", "null"), 403},
		{"POST /api/dump " + strings.Repeat(" ", 9000), nil, 413},
		{"GET /api/dump/groups?q=" + strings.Repeat("x", 9000), nil, 414},
		{"GET /api/dump/groups?offset=-1", nil, 400},
		{`POST /api/recording {"for":3600000000000}`, nil, 400},
		{`POST /api/leaks {"for":0}`, nil, 400},
		{`POST /api/leaks {"for":`, nil, 400},
		// A GET changes nothing.
		{"GET /api/dump", nil, 404},
		{`GET /api/recording {"for":1}`, nil, 404},
		{`GET /api/leaks {"for":1}`, nil, 405},
		{"GET /api/chains", nil, 405},

		{"GET /", header("Authorization", ""), 200},
		{"GET /api/status", header("Origin", "http://127.0.0.1:7070"), 200},
		{"GET /api/status", host("[::1]:7070"), 200},
		{"GET /api/status", host("LOCALHOST"), 200},
		{"GET /api/status", host("admin.test:443"), 200},
	} {
		if try.edit == nil {
			try.edit = func(*http.Request) {}
		}
		if w := ask(c, try.route, try.edit); w.Code != try.want || !strings.Contains(w.Header().Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("%.40s: status %d, want %d: %s", try.route, w.Code, try.want, w.Body)
		}
	}
	if p.actions != 0 {
		t.Errorf("refused requests did %d things", p.actions)
	}
	for _, route := range []string{"POST /api/dump", "POST /api/chains", `POST /api/leaks {"for":1}`, `POST /api/recording {"for":1}`, "GET /api/recording/pprof"} {
		if w := ask(c, route); w.Code != 200 {
			t.Errorf("%s: %s", route, w.Body)
		}
	}
}

func TestRateIsLimitedButNotByStrangers(t *testing.T) {
	c := newConsole(t, console.Options{Process: new(mockProcess)})
	for range 500 {
		ask(c, "GET /api/status", header("Authorization", ""))
	}
	served := 0
	for ; served < 100_000 && ask(c, "GET /api/status").Code != http.StatusTooManyRequests; served++ {
	}
	if served < 100 || served == 100_000 {
		t.Errorf("%d requests were served in a burst", served)
	}
}

func TestListenIsOnlyOnLoopback(t *testing.T) {
	for address, want := range map[string]string{"0.0.0.0:0": "not a loopback", "[::]:0": "not a loopback", "7070": "such as"} {
		if _, err := console.Listen(address, console.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", address, err)
		}
	}
	if _, err := console.New(console.Options{Token: "short"}); err == nil {
		t.Error("a short token was accepted")
	}
	s, err := console.Listen(":0", console.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	if !strings.HasPrefix(s.URL(), "http://127.0.0.1:") {
		t.Fatalf("it is at %s", s.URL())
	}
	page, err := http.Get(s.URL())
	if err != nil {
		t.Fatal(err)
	}
	defer page.Body.Close()
	if text, _ := io.ReadAll(page.Body); !strings.Contains(string(text), "weft console") {
		t.Errorf("got %s", text)
	}
}

func TestAnswersStaySmallWithVeryManyThreads(t *testing.T) {
	n := testkit.Scale(100_000, 5_000)
	d := &diag.Dump{Groups: []*diag.Group{{Count: n, Stack: diag.Stack{{Function: "main.serve"}}}}, Threads: make([]diag.Thread, n)}
	for i := range d.Threads {
		d.Threads[i] = diag.Thread{ID: uint64(i + 1), Name: fmt.Sprint("Client-", i, "."), Group: d.Groups[0], Container: i + 1}
		d.Containers = append(d.Containers, diag.Container{ID: i + 1, Threads: 1})
		if i > 0 {
			d.Chains = append(d.Chains, diag.Chain{Kind: diag.Blocked, Threads: []*diag.Thread{&d.Threads[i], &d.Threads[0]}, Resources: []string{fmt.Sprint("lock", i)}})
		}
	}
	mux := http.NewServeMux()
	mux.Handle("/weft/", http.StripPrefix("/weft", newConsole(t, console.Options{File: diag.File{Dump: d}})))
	for path, want := range map[string]int{
		"": 0, "/containers": n, "/groups": 1, "/groups?q=nothing": 0, "/threads?offset=70": n, "/threads?q=SERVE": n,
		"/threads?q=client-4321.": 1, "/threads?q=%2377": 1, "/threads?container=9": 1, "/threads?group=5": 0,
	} {
		w := ask(mux, "GET /weft/api/dump"+path)
		var got struct{ Total int }
		if err := json.Unmarshal(w.Body.Bytes(), &got); err != nil || got.Total != want || w.Body.Len() > 64<<10 {
			t.Errorf("%s: %d of %d items in %d bytes, %v", path, got.Total, want, w.Body.Len(), err)
		}
	}
}

func TestOptionsThatCouldNeverMatchAreRefused(t *testing.T) {
	for _, o := range []console.Options{
		{Token: "read-from-a-file-with-its\n"}, {Token: "ends-with-a-space "}, {Token: "пароль-пароль-пароль"},
		{Hosts: []string{"admin.example:8443"}}, {Hosts: []string{"https://admin.example"}}, {Hosts: []string{""}},
	} {
		if _, err := console.New(o); err == nil {
			t.Errorf("%q and %q were accepted", o.Token, o.Hosts)
		}
	}
	if _, err := console.New(console.Options{Token: "a phrase, of some words", Hosts: []string{"admin.example", "fd00::1"}}); err != nil {
		t.Error(err)
	}
}
