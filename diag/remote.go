package diag

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/weft/weft/diag/internal/api"
	"github.com/weft/weft/internal/config"
)

// endpoints returns the sockets that this user can reach, by process ID. They are in
// diagdir if that is set. Otherwise they are the user's own, or for root anyone's.
func endpoints() map[int]string {
	if folder := config.Get().DiagDir; folder != "" {
		return socketsIn(folder)
	}
	sockets := map[int]string{}
	folders, _ := filepath.Glob(filepath.Join(os.TempDir(), folderPrefix+"*"))
	for _, folder := range folders {
		if uid, err := ownerOf(folder); err == nil && filepath.Base(folder) == folderPrefix+strconv.Itoa(uid) {
			maps.Copy(sockets, socketsIn(folder))
		}
	}
	return sockets
}

// Processes lists the programs whose endpoints answer within two seconds, by process ID.
func Processes(ctx context.Context) []Info {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	sockets := endpoints()
	infos := make([]Info, len(sockets))
	var asking sync.WaitGroup
	for i, pid := range slices.Sorted(maps.Keys(sockets)) {
		asking.Go(func() { infos[i], _ = AttachSocket(sockets[pid]).Info(ctx) })
	}
	asking.Wait()
	return slices.DeleteFunc(infos, func(i Info) bool { return i.PID == 0 })
}

// Attach returns the program with that process ID, which must be listening.
func Attach(pid int) (Process, error) {
	path, ok := endpoints()[pid]
	if !ok {
		return nil, fmt.Errorf("diag: process %d has no endpoint that this user can reach; "+
			"it must call diag.Listen, or import package diag and run with WEFT=diag=on", pid)
	}
	return AttachSocket(path), nil
}

// AttachSocket returns the program whose endpoint is at path, as in another container.
func AttachSocket(path string) Process {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", path)
	}
	return remote{&http.Transport{DialContext: dial, DisableKeepAlives: true}}
}

type remote struct{ transport http.RoundTripper }

// call sends in, and has read read the answer. route is as in an http.ServeMux.
func call[Out any](ctx context.Context, r remote, route string, in any, read func(io.Reader) (Out, error)) (out Out, err error) {
	method, path, _ := strings.Cut(route, " ")
	body, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://weft"+path, bytes.NewReader(body))
	if err != nil {
		return out, err
	}
	response, err := r.transport.RoundTrip(request)
	if err != nil {
		return out, fmt.Errorf("diag: the program does not answer: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		message, _ := io.ReadAll(io.LimitReader(response.Body, 2*api.MostBytes))
		return out, errors.New(strings.TrimSpace(string(message)))
	}
	return read(response.Body)
}

func readJSON[T any](r io.Reader) (v T, err error) {
	err = json.NewDecoder(r).Decode(&v)
	return v, err
}

func (r remote) Info(ctx context.Context) (Info, error) {
	return call(ctx, r, "GET /v1/info", nil, readJSON[Info])
}

func (r remote) Metrics(ctx context.Context) (*Metrics, error) {
	return call(ctx, r, "GET /v1/metrics", nil, readJSON[*Metrics])
}

func (r remote) Snapshot(ctx context.Context, o DumpOptions) (*Dump, error) {
	return call(ctx, r, "POST /v1/snapshot", o, ReadDump)
}

func (r remote) Leaks(ctx context.Context, o LeakOptions) (*LeakReport, error) {
	return call(ctx, r, "POST /v1/leaks", o, readJSON[*LeakReport])
}

func (r remote) Set(ctx context.Context, changes string) ([]Setting, error) {
	return call(ctx, r, "POST /v1/set", changes, readJSON[[]Setting])
}

func (r remote) Compact(ctx context.Context) (Compaction, error) {
	return call(ctx, r, "POST /v1/compact", nil, readJSON[Compaction])
}

func (r remote) Record(ctx context.Context, d time.Duration) (*Recording, error) {
	const grace = 10 * time.Second // for a recording that is cut short to arrive
	request := recordRequest{api.Watch{For: d}, rand.Text()}
	lasting, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	defer context.AfterFunc(ctx, func() {
		time.AfterFunc(grace, giveUp)
		// More than once, in case this overtakes the request to begin.
		for ; lasting.Err() == nil; time.Sleep(200 * time.Millisecond) {
			call(lasting, r, "POST /v1/record/stop", request.ID, io.ReadAll)
		}
	})()
	return call(lasting, r, "POST /v1/record", request, ReadRecording)
}
