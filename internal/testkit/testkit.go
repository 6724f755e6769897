// Package testkit holds what the tests of several packages need.
package testkit

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weft/weft/stack"
)

// Patience is how long a test waits for something that must happen. It only
// decides how soon a failure is reported.
const Patience = time.Minute

// Assembly reports whether the assembly engine is in use.
func Assembly() bool { return stack.Fallback() == nil }

// NeedAssembly skips a test of something that only the assembly engine has.
func NeedAssembly(t testing.TB) {
	t.Helper()
	if err := stack.Fallback(); err != nil {
		t.Skip("needs the assembly engine: ", err)
	}
}

// NeedTool returns the path of a program. Without it the test is skipped, or fails
// if WEFT_TEST_STRICT is set.
func NeedTool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Unavailable(t, name+" is not installed")
	}
	return path
}

// Unavailable skips the test, or fails it if WEFT_TEST_STRICT is set.
func Unavailable(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("WEFT_TEST_STRICT") != "" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// Scale returns full, or short under -short.
func Scale[T any](full, short T) T {
	if testing.Short() {
		return short
	}
	return full
}

// During runs each fn in a loop, on a goroutine of its own, until the test ends.
func During(t testing.TB, fns ...func()) {
	var stop atomic.Bool
	var running sync.WaitGroup
	for _, fn := range fns {
		running.Go(func() {
			for !stop.Load() {
				fn()
			}
		})
	}
	t.Cleanup(func() {
		stop.Store(true)
		running.Wait()
	})
}

// BusyCollector has collections follow one another until the test ends.
func BusyCollector(t testing.TB) { During(t, runtime.GC) }

// Eventually waits until cond holds, and fails the test if it never does.
func Eventually(t testing.TB, what string, cond func() bool) {
	t.Helper()
	for began := time.Now(); !cond(); time.Sleep(time.Since(began)/8 + 50*time.Microsecond) {
		if time.Since(began) > Patience {
			t.Fatal("never happened: ", what)
		}
	}
}

// Panics checks that fn panics with a message that contains want.
func Panics(t testing.TB, want string, fn func()) {
	t.Helper()
	defer func() {
		t.Helper()
		if got := recover(); got == nil || !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("got panic %v, want one with %q", got, want)
		}
	}()
	fn()
}
