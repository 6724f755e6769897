package torture

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/tls"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
)

// A job checks its own result.
type job func(*worker) error

// systemJobs are added by the systems that have them.
var systemJobs = map[string]job{}

func allJobs(t *testing.T) map[string]job {
	// The handler runs on a virtual thread too.
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		weft.Go(func() {
			body, _ := io.ReadAll(r.Body)
			weft.Yield()
			w.Write(bytes.ToUpper(body))
		}).Join()
	}))
	t.Cleanup(server.Close)
	db := sql.OpenDB(countingDriver{})
	db.SetMaxOpenConns(4)
	t.Cleanup(func() { db.Close() })
	jobs := map[string]job{
		"json": jsonJob, "template": templateJob, "regexp": regexpJob, "gzip": gzipJob, "sort": sortJob,
		"io/http": func(w *worker) error { return httpJob(w, server) },
		"io/tls":  func(w *worker) error { return tlsJob(w, server) },
		"io/sql":  func(w *worker) error { return sqlJob(w, db) },
	}
	for name, j := range systemJobs {
		jobs[name] = j
	}
	return jobs
}

func expect[T comparable](got, want T, errs ...error) error {
	if got != want {
		errs = append(errs, fmt.Errorf("got %v, want %v", got, want))
	}
	return errors.Join(errs...)
}

func (w *worker) text() string {
	return strings.Repeat(fmt.Sprint("word", w.Uint32(), " "), 1+w.IntN(40))
}

// A pausing reader gives a little at a time.
type pausing struct {
	io.Reader
	w *worker
}

func (p pausing) Read(b []byte) (int, error) {
	p.w.pause()
	return p.Reader.Read(b[:min(len(b), 64)])
}

type tree struct {
	Text     string
	Children []*tree
	w        *worker
}

func (w *worker) tree(depth int) *tree {
	t := &tree{Text: fmt.Sprint(w.Uint32()), w: w}
	for range w.IntN(depth + 1) {
		t.Children = append(t.Children, w.tree(depth-1))
	}
	return t
}

func (t *tree) MarshalJSON() ([]byte, error) {
	if t.w != nil {
		t.w.pause()
	}
	type plain tree
	return json.Marshal((*plain)(t))
}

func (t *tree) Paused() string {
	t.w.pause()
	return t.Text
}

func (t *tree) String() string { return "(" + t.Text + fmt.Sprint(t.Children) + ")" }

func jsonJob(w *worker) error {
	want, got := w.tree(4), new(tree)
	text, err := json.Marshal(want)
	err = errors.Join(err, json.NewDecoder(pausing{bytes.NewReader(text), w}).Decode(got))
	return expect(got.String(), want.String(), err)
}

var page = template.Must(template.New("tree").Parse(`({{.Paused}}[{{range $i, $c := .Children}}{{if $i}} {{end}}{{template "tree" $c}}{{end}}])`))

func templateJob(w *worker) error {
	var out strings.Builder
	t := w.tree(4)
	err := page.Execute(&out, t)
	return expect(out.String(), t.String(), err)
}

func regexpJob(w *worker) error {
	text := w.text()
	got := regexp.MustCompile(`w(o|a)+rd`).ReplaceAllStringFunc(text, func(s string) string { w.pause(); return strings.ToUpper(s) })
	return expect(got, strings.ToUpper(text))
}

func gzipJob(w *worker) error {
	text := w.text()
	var packed bytes.Buffer
	z, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, err := io.Copy(z, pausing{strings.NewReader(text), w})
	err = errors.Join(err, z.Close())
	unpacker, openErr := gzip.NewReader(pausing{&packed, w})
	if openErr != nil {
		return openErr
	}
	got, readErr := io.ReadAll(unpacker)
	return expect(string(got), text, err, readErr)
}

func sortJob(w *worker) error {
	values := w.Perm(20)
	slices.SortFunc(values, func(a, b int) int { w.pause(); return a - b })
	return expect(slices.IsSorted(values) && values[19] == 19, true)
}

func httpJob(w *worker, server *httptest.Server) error {
	text := w.text()
	response, err := server.Client().Post(server.URL, "text/plain", strings.NewReader(text))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	got, err := io.ReadAll(pausing{response.Body, w})
	return expect(string(got), strings.ToUpper(text), err)
}

// A pausingConn pauses in the middle of a handshake.
type pausingConn struct {
	net.Conn
	w *worker
}

func (c pausingConn) Read(b []byte) (int, error) {
	c.w.pause()
	return c.Conn.Read(b)
}

func tlsJob(w *worker, server *httptest.Server) error {
	near, far := net.Pipe()
	defer near.Close()
	text := w.text()
	weft.Go(func() {
		conn := tls.Server(far, server.TLS)
		defer conn.Close()
		io.WriteString(conn, text)
	})
	config := server.Client().Transport.(*http.Transport).TLSClientConfig.Clone()
	config.ServerName = "example.com"
	got, err := io.ReadAll(tls.Client(pausingConn{near, w}, config))
	return expect(string(got), text, err)
}

func sqlJob(w *worker, db *sql.DB) error {
	n, sum := w.IntN(10), 0
	rows, err := db.QueryContext(context.WithValue(context.Background(), countingDriver{}, w), "count", n)
	if err != nil {
		return err
	}
	for rows.Next() {
		var v int
		err = errors.Join(err, rows.Scan(&v))
		sum += v
	}
	return expect(sum, n*(n+1)/2, err, rows.Err())
}

// countingDriver answers every query by counting down from its argument.
type countingDriver struct{ driver.Conn }

func (d countingDriver) Connect(context.Context) (driver.Conn, error) { return d, nil }
func (countingDriver) Driver() driver.Driver                          { return nil }
func (countingDriver) Close() error                                   { return nil }

func (d countingDriver) QueryContext(ctx context.Context, _ string, args []driver.NamedValue) (driver.Rows, error) {
	return &countdown{ctx.Value(d).(*worker), args[0].Value.(int64)}, nil
}

type countdown struct {
	w    *worker
	left int64
}

func (*countdown) Columns() []string { return []string{"n"} }
func (*countdown) Close() error      { return nil }

func (c *countdown) Next(row []driver.Value) error {
	if c.w.pause(); c.left == 0 {
		return io.EOF
	}
	row[0] = c.left
	c.left--
	return nil
}
