// Package iokit holds what the tests of wnet and wos share.
package iokit

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft"
	cgopin "github.com/weft/weft/cgo_pin"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/park"
)

// OnOtherPollers runs the package's tests again on each poller that this process
// could have been set to, unless WEFT names one.
func OnOtherPollers(t *testing.T) {
	if strings.Contains(os.Getenv("WEFT"), "poller") || !testkit.Assembly() {
		t.Skip("the poller is fixed")
	}
	t.Parallel()
	others := testkit.Scale([]string{"go"}, nil)
	if park.PollerKind() == "io_uring" { // which by default leaves busy sockets to epoll
		others = append(others, "io_uring", "epoll")
	}
	for _, poller := range others {
		t.Run(poller, func(t *testing.T) {
			t.Parallel()
			args := append(testkit.Emulator(), os.Args[0], "-test.short", "-test.timeout=5m")
			cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
			cmd.Env = append(os.Environ(), "WEFT="+os.Getenv("WEFT")+",poller="+poller)
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
		})
	}
}

// NeedRing skips a test of io_uring where that is not in use.
func NeedRing(t testing.TB) {
	t.Helper()
	if kind := park.PollerKind(); kind != "io_uring" {
		t.Skip("the poller is ", kind)
	}
}

// A Starter runs fn on some sort of thread.
type Starter func(fn func()) *Job

// A Job is a function in progress.
type Job struct {
	Thread *weft.Thread
	done   chan struct{}
}

func starter(start func(func())) Starter {
	return func(fn func()) *Job {
		j, known := &Job{done: make(chan struct{})}, make(chan *weft.Thread, 1)
		start(func() {
			defer close(j.done)
			known <- weft.Current()
			fn()
		})
		j.Thread = <-known
		return j
	}
}

// Virtual starts a thread of the default scheduler.
var Virtual = starter(func(fn func()) { weft.Go(fn) })

var inline = weft.SchedulerFunc(func(r weft.Runnable) error {
	r.Run()
	return nil
})

// OnEverySort runs test once for each sort of thread.
func OnEverySort(t *testing.T, test func(*testing.T, Starter)) {
	for _, sort := range []struct {
		name  string
		start Starter
	}{
		{"virtual", Virtual},
		{"goroutine", starter(func(fn func()) { go fn() })},
		{"platform", starter(func(fn func()) { weft.Platform().Start(fn) })},
		{"pinned", starter(func(fn func()) { weft.Go(func() { cgopin.Do(fn) }) })},
		{"custom", starter(func(fn func()) { go weft.Virtual().Scheduler(inline).Start(fn) })},
	} {
		t.Run(sort.name, func(t *testing.T) { test(t, sort.start) })
	}
}

// Wait waits for the function to return.
func (j *Job) Wait(t testing.TB) {
	t.Helper()
	select {
	case <-j.done:
	case <-time.After(testkit.Patience):
		t.Fatal("never ended: ", j.Thread)
	}
}

// Parked waits until the function waits, and returns j.
func (j *Job) Parked(t testing.TB) *Job {
	t.Helper()
	testkit.Eventually(t, "the thread waits", func() bool {
		state := j.Thread.State()
		return state == weft.StateWaiting || state == weft.StateTimedWaiting
	})
	return j
}

// Must returns v, or panics with err.
func Must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Is checks that err matches want, which may be nil.
func Is(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %v", err, want)
	}
}

// Pattern returns bytes in which a loss or a repeat shows.
func Pattern(size int) []byte {
	b := make([]byte, size)
	for i := range b {
		b[i] = byte(i ^ i>>8 ^ i>>16)
	}
	return b
}

// NoLeaks fails the test, which must not be parallel, if it leaves a socket, a pipe
// or a file open. Pollers last for good, and do not count.
func NoLeaks(t testing.TB) {
	before := openFiles()
	t.Cleanup(func() {
		testkit.Eventually(t, "every descriptor is closed", func() bool { return openFiles() <= before })
	})
}

func openFiles() (n int) {
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, e := range entries {
		if target, err := os.Readlink("/proc/self/fd/" + e.Name()); err == nil && !strings.HasPrefix(target, "anon_inode:") {
			n++
		}
	}
	return n
}
