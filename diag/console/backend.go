package console

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"sync/atomic"

	"github.com/weft/weft/diag"
	"github.com/weft/weft/diag/internal/api"
)

// A backend keeps the last dump and recording, and gives the page a screenful at a
// time. A GET only reads: whatever takes a dump, or costs the program more, is a POST.
type backend struct {
	process   diag.Process // nil if there is only a file
	dump      atomic.Pointer[dumpView]
	recording atomic.Pointer[diag.Recording]
	dumps     atomic.Int64
}

func newBackend(o Options) *backend {
	b := &backend{process: o.Process}
	if o.File.Dump != nil {
		b.keep(o.File.Dump)
	}
	b.recording.Store(o.File.Recording)
	return b
}

func (b *backend) keep(d *diag.Dump) *dumpView {
	v := newDumpView(d, b.dumps.Add(1))
	b.dump.Store(v)
	return v
}

func (b *backend) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /api/status", api.JSON(b.status))
	mux.Handle("GET /api/dump", b.ofDump(func(v *dumpView, _ query) any { return v.summary() }))
	mux.Handle("GET /api/dump/containers", b.ofDump(func(v *dumpView, q query) any { return v.containers(q) }))
	mux.Handle("GET /api/dump/groups", b.ofDump(func(v *dumpView, q query) any { return v.groups(q) }))
	mux.Handle("GET /api/dump/threads", b.ofDump(func(v *dumpView, q query) any { return v.threads(q) }))
	mux.Handle("GET /api/dump/file", b.ofDump(func(v *dumpView, _ query) any { return v.Dump }))
	mux.Handle("GET /api/recording", b.ofRecording(func(w http.ResponseWriter, r *diag.Recording) { api.Reply(w, viewOf(r), nil) }))
	mux.Handle("GET /api/recording/file", b.ofRecording(download((*diag.Recording).WriteJSON)))
	mux.Handle("GET /api/recording/pprof", b.ofRecording(download((*diag.Recording).WriteProfile)))
	if b.process == nil {
		return mux
	}
	mux.Handle("GET /api/metrics", api.JSON(func(ctx context.Context, _ api.None) (*diag.Metrics, error) { return b.process.Metrics(ctx) }))
	mux.Handle("POST /api/dump", api.OneAtATime("a dump", api.JSON(b.takeDump)))
	mux.Handle("POST /api/chains", api.OneAtATime("a search for chains", api.JSON(b.findChains)))
	mux.Handle("POST /api/leaks", api.OneAtATime("a search for leaks", api.JSON(b.findLeaks)))
	mux.Handle("POST /api/recording", api.OneAtATime("a recording", api.JSON(b.record)))
	return mux
}

type status struct {
	Process   diag.Info `json:"process"`
	Live      bool      `json:"live"`
	Dump      bool      `json:"dump"`
	Recording bool      `json:"recording"`
}

func (b *backend) status(ctx context.Context, _ api.None) (s status, err error) {
	if r := b.recording.Load(); r != nil {
		s.Recording, s.Process = true, r.Process
	}
	if v := b.dump.Load(); v != nil {
		s.Dump, s.Process = true, v.Process
	}
	if s.Live = b.process != nil; s.Live {
		s.Process, err = b.process.Info(ctx)
	}
	return s, err
}

func (b *backend) takeDump(ctx context.Context, _ api.None) (dumpSummary, error) {
	d, err := b.process.Snapshot(ctx, diag.DumpOptions{})
	if err != nil {
		return dumpSummary{}, err
	}
	return b.keep(d).summary(), nil
}

// findChains is far quicker than takeDump where there are very many threads.
func (b *backend) findChains(ctx context.Context, _ api.None) (dumpSummary, error) {
	d, err := b.process.Snapshot(ctx, diag.DumpOptions{ChainsOnly: true})
	if err != nil {
		return dumpSummary{}, err
	}
	return newDumpView(d, 0).summary(), nil
}

type leakView struct {
	diag.Leak
	Summary string `json:"summary"`
}

func (b *backend) findLeaks(ctx context.Context, w api.Watch) ([]leakView, error) {
	if err := api.CheckWatch(w.For); err != nil {
		return nil, err
	}
	report, err := b.process.Leaks(ctx, diag.LeakOptions{Over: w.For})
	if err != nil {
		return nil, err
	}
	views := []leakView{}
	for _, l := range report.Leaks[:min(len(report.Leaks), pageSize)] {
		views = append(views, leakView{l, l.String()})
	}
	return views, nil
}

func (b *backend) record(ctx context.Context, w api.Watch) (*recordingView, error) {
	if err := api.CheckWatch(w.For); err != nil {
		return nil, err
	}
	r, err := b.process.Record(ctx, w.For)
	if err != nil {
		return nil, err
	}
	b.recording.Store(r)
	return viewOf(r), nil
}

func (b *backend) ofDump(view func(*dumpView, query) any) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		v := b.dump.Load()
		switch q, err := parseQuery(r.URL.Query()); {
		case err != nil:
			api.Fail(w, err)
		case v == nil:
			http.Error(w, "no dump has been taken", http.StatusNotFound)
		case cmp.Or(int64(q.dump), v.number) != v.number:
			http.Error(w, "another window has taken a newer dump; take one again", http.StatusConflict)
		default:
			api.Reply(w, view(v, q), nil)
		}
	}
}

func (b *backend) ofRecording(reply func(http.ResponseWriter, *diag.Recording)) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if r := b.recording.Load(); r != nil {
			reply(w, r)
		} else {
			http.Error(w, "nothing has been recorded", http.StatusNotFound)
		}
	}
}

func download(write func(*diag.Recording, io.Writer) error) func(http.ResponseWriter, *diag.Recording) {
	return func(w http.ResponseWriter, r *diag.Recording) {
		w.Header().Set("Content-Type", "application/octet-stream")
		write(r, w)
	}
}
