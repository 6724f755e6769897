package diag

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/weft/weft/diag/internal/api"
	"github.com/weft/weft/internal/config"
)

const (
	folderPrefix = "weft-"
	socketSuffix = ".sock"
)

// An Endpoint is the socket through which the weft command reaches this program.
type Endpoint struct {
	path     string
	listener net.Listener
	server   *http.Server
}

var listening struct {
	sync.Mutex
	endpoint *Endpoint
}

// Listen opens this program's endpoint, or returns it if it is open. It is a Unix
// socket named for the process ID, in a folder that only this user can enter: the
// setting diagdir, or else weft-UID in the temporary folder.
func Listen() (*Endpoint, error) {
	folder := cmp.Or(config.Get().DiagDir, filepath.Join(os.TempDir(), folderPrefix+strconv.Itoa(os.Geteuid())))
	listening.Lock()
	defer listening.Unlock()
	if listening.endpoint != nil {
		return listening.endpoint, nil
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, fmt.Errorf("diag: %w", err)
	}
	if uid, err := ownerOf(folder); err != nil {
		return nil, err
	} else if uid != os.Geteuid() {
		return nil, fmt.Errorf("diag: %s belongs to another user; set diagdir to a folder of your own", folder)
	}
	path := filepath.Join(folder, strconv.Itoa(os.Getpid())+socketSuffix)
	removeStale(folder)
	l, err := net.Listen("unix", path)
	if err != nil {
		if len(path) > 100 {
			return nil, fmt.Errorf("diag: %w; that is too long for a socket's path: set diagdir to a shorter one", err)
		}
		return nil, fmt.Errorf("diag: %w", err)
	}
	if err := os.Chmod(path, 0o600); err != nil {
		l.Close()
		return nil, fmt.Errorf("diag: %w", err)
	}
	e := &Endpoint{path, l, api.NewServer(api.Limit(serve(Self())))}
	go e.server.Serve(l)
	listening.endpoint = e
	return e, nil
}

// ownerOf returns the one user who can enter a folder.
func ownerOf(folder string) (uid int, err error) {
	info, err := os.Lstat(folder)
	if err != nil {
		return 0, fmt.Errorf("diag: %w", err)
	}
	uid, private := privateTo(info)
	if !info.IsDir() || !private {
		return 0, fmt.Errorf("diag: %s is %v, want a folder that only its owner can enter (chmod 700)", folder, info.Mode())
	}
	return uid, nil
}

// removeStale removes the sockets of programs that ended without closing them.
func removeStale(folder string) {
	for pid, path := range socketsIn(folder) {
		info, err := os.Lstat(path)
		// A new one may be about to listen.
		if err != nil || pid != os.Getpid() && time.Since(info.ModTime()) < time.Minute {
			continue
		}
		if conn, err := net.Dial("unix", path); err == nil {
			conn.Close()
		} else if errors.Is(err, syscall.ECONNREFUSED) {
			os.Remove(path)
		}
	}
}

// socketsIn returns a folder's endpoints, by process ID.
func socketsIn(folder string) map[int]string {
	sockets := map[int]string{}
	entries, _ := os.ReadDir(folder)
	for _, e := range entries {
		name, ours := strings.CutSuffix(e.Name(), socketSuffix)
		if pid, err := strconv.Atoi(name); ours && err == nil && e.Type()&fs.ModeSocket != 0 {
			sockets[pid] = filepath.Join(folder, e.Name())
		}
	}
	return sockets
}

// Path returns the socket's path.
func (e *Endpoint) Path() string { return e.path }

// Close ends the requests in progress, and removes the socket.
func (e *Endpoint) Close() error {
	listening.Lock()
	defer listening.Unlock()
	if listening.endpoint != e {
		return nil
	}
	listening.endpoint = nil
	defer e.listener.Close() // in case the server has not begun
	return e.server.Close()
}

// A recordRequest has an ID so that only its own client can end the recording early.
type recordRequest struct {
	api.Watch
	ID string `json:"id"`
}

// serve is the other side of remote.
func serve(p Process) http.Handler {
	var stopRecording atomic.Pointer[func(id string)]
	mux := http.NewServeMux()
	mux.Handle("GET /v1/info", api.JSON(func(ctx context.Context, _ api.None) (Info, error) { return p.Info(ctx) }))
	mux.Handle("GET /v1/metrics", api.JSON(func(ctx context.Context, _ api.None) (*Metrics, error) { return p.Metrics(ctx) }))
	mux.Handle("POST /v1/set", api.JSON(p.Set))
	mux.Handle("POST /v1/snapshot", api.OneAtATime("a dump", api.JSON(p.Snapshot)))
	mux.Handle("POST /v1/compact", api.OneAtATime("a compaction",
		api.JSON(func(ctx context.Context, _ api.None) (Compaction, error) { return p.Compact(ctx) })))
	mux.Handle("POST /v1/leaks", api.OneAtATime("a search for leaks", api.JSON(func(ctx context.Context, o LeakOptions) (*LeakReport, error) {
		if err := api.CheckWatch(cmp.Or(o.Over, 1)); err != nil {
			return nil, err
		}
		return p.Leaks(ctx, o)
	})))
	mux.Handle("POST /v1/record", api.OneAtATime("a recording", api.JSON(func(ctx context.Context, w recordRequest) (*Recording, error) {
		if err := api.CheckWatch(w.For); err != nil {
			return nil, err
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		stopRecording.Store(new(func(id string) {
			if id == w.ID {
				cancel()
			}
		}))
		return p.Record(ctx, w.For)
	})))
	mux.Handle("POST /v1/record/stop", api.JSON(func(_ context.Context, id string) (api.None, error) {
		if stop := stopRecording.Load(); stop != nil {
			(*stop)(id)
		}
		return api.None{}, nil
	}))
	return mux
}
