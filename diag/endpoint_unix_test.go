//go:build unix

package diag_test

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/diag"
	"github.com/weft/weft/internal/testkit"
)

// inOwnTemp is Isolated, with an empty temporary folder. It returns where the socket's
// folder belongs, or "" in the parent.
func inOwnTemp(t *testing.T, settings string) string {
	if testkit.InChild(t) {
		return filepath.Join(os.TempDir(), "weft-"+strconv.Itoa(os.Geteuid()))
	}
	temp, err := os.MkdirTemp("", "t") // a socket's path is short
	check(t, err)
	defer os.RemoveAll(temp)
	testkit.Isolated(t, "TMPDIR="+temp, "WEFT="+settings)
	return ""
}

func TestNothingListensUnasked(t *testing.T) {
	if folder := inOwnTemp(t, ""); folder != "" {
		weft.Go(func() { diag.Snapshot() }).Join()
		if _, err := os.Stat(folder); !os.IsNotExist(err) {
			t.Errorf("%s: %v", folder, err)
		}
	}
}

func TestWEFTOpensAPrivateSocket(t *testing.T) {
	folder := inOwnTemp(t, "diag=on")
	if folder == "" {
		return
	}
	deadlock(t)
	testkit.Eventually(t, "it listens", func() bool { return len(diag.Processes(t.Context())) == 1 })
	e, err := diag.Listen()
	check(t, err)
	for path, want := range map[string]os.FileMode{folder: 0o700, e.Path(): 0o600} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: %v, %v", path, info.Mode(), err)
		}
	}
	awaitChains(t, "deadlocked a-b")
	p, err := diag.Attach(os.Getpid())
	check(t, err)
	if d, err := p.Snapshot(t.Context(), diag.DumpOptions{}); err != nil || len(d.Deadlocks()) != 1 {
		t.Errorf("got %v, %v", d, err)
	}

	refused := func(want string) func(any, error) {
		return func(_ any, err error) {
			t.Helper()
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
	refused("over 8192 bytes")(p.Set(t.Context(), strings.Repeat("x", 9000)))
	refused("at most 10m")(p.Record(t.Context(), time.Hour))
	refused("more than 0")(p.Leaks(t.Context(), diag.LeakOptions{Over: -1}))
	check(t, e.Close())
	refused("no endpoint")(diag.Attach(os.Getpid()))
}

func TestGivingUpSparesAnothersRecording(t *testing.T) {
	if inOwnTemp(t, "") == "" {
		return
	}
	e, err := diag.Listen()
	check(t, err)
	p, ended := diag.AttachSocket(e.Path()), make(chan error, 1)
	ctx, finish := context.WithCancel(t.Context())
	defer finish()
	go func() {
		_, err := p.Record(ctx, 10*time.Minute)
		ended <- err
	}()
	testkit.Eventually(t, "it records", func() bool {
		stacks := make([]byte, 1<<20)
		return strings.Contains(string(stacks[:runtime.Stack(stacks, true)]), "self.Record")
	})
	over, giveUp := context.WithCancel(t.Context())
	giveUp()
	for range 20 {
		if _, err := p.Record(over, time.Minute); err == nil || !strings.Contains(err.Error(), "already in progress") {
			t.Fatalf("got %v", err)
		}
	}
	select {
	case err := <-ended:
		t.Fatalf("the first recording ended, with %v", err)
	default:
	}
	finish()
	check(t, receive(t, ended))
}

func TestFolderThatOthersCanReachIsRefused(t *testing.T) {
	folder := inOwnTemp(t, "")
	if folder == "" {
		return
	}
	refuses := func(want string) {
		t.Helper()
		if _, err := diag.Listen(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		check(t, os.Remove(folder))
	}
	check(t, os.Mkdir(folder, 0o700))
	check(t, os.Chmod(folder, 0o777))
	refuses("chmod 700")
	check(t, os.Symlink(t.TempDir(), folder))
	refuses("chmod 700")
	if os.Geteuid() == 0 {
		check(t, os.Mkdir(folder, 0o700))
		check(t, os.Chown(folder, 12345, -1))
		refuses("another user")
	}
}

func TestStaleSocketIsReplaced(t *testing.T) {
	folder := inOwnTemp(t, "")
	if folder == "" {
		return
	}
	check(t, os.Mkdir(folder, 0o700))
	l, err := net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(folder, strconv.Itoa(os.Getpid())+".sock")})
	check(t, err)
	l.SetUnlinkOnClose(false)
	l.Close()
	if listed := diag.Processes(t.Context()); len(listed) != 0 {
		t.Errorf("listed %v", listed)
	}
	_, err = diag.Listen()
	check(t, err)
}

func TestSignalPrintsADump(t *testing.T) {
	lines, w := pipe(t)
	defer diag.DumpOnSignal(w, syscall.SIGUSR2)()
	parked(t, start(t, "sleeper", idle))
	for range 2 {
		check(t, syscall.Kill(os.Getpid(), syscall.SIGUSR2))
		awaitLine(t, lines, `"sleeper"`)
	}
}
