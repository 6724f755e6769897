// Package diagtest fails tests that leak threads or continuations.
//
//	func TestServer(t *testing.T) {
//		diagtest.NoLeaks(t)
//		...
//	}
package diagtest

import (
	"runtime"
	"runtime/metrics"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/diag"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/stack"
)

// NoLeaks fails t if, two seconds after its end and its later cleanups, a thread is
// alive that was started after this call, or a continuation has been dropped unclosed.
// It sees the whole process, so it does not suit a parallel test.
func NoLeaks(t testing.TB) {
	t.Helper()
	NoLeaksWithin(t, 2*time.Second)
}

// NoLeaksWithin is NoLeaks that gives threads so long to end.
func NoLeaksWithin(t testing.TB, grace time.Duration) {
	t.Helper()
	old := map[uint64]bool{}
	for live := range thread.All() {
		old[live.ID()] = true
	}
	dropped := collect()
	t.Cleanup(func() {
		t.Helper()
		for began := time.Now(); anyNew(old) && time.Since(began) < grace; {
			time.Sleep(time.Since(began)/8 + 100*time.Microsecond)
		}
		if anyNew(old) {
			if d := without(diag.Snapshot(), old); len(d.Threads) > 0 {
				var text strings.Builder
				d.WriteText(&text, 10)
				t.Errorf("the test leaked threads:\n%s", &text)
			}
		}
		if n := collect() - dropped; n > 0 {
			t.Errorf("the test dropped %d suspended continuations without closing them", n)
		}
	})
}

func anyNew(old map[uint64]bool) bool {
	for live := range thread.All() {
		if !old[live.ID()] {
			return true
		}
	}
	return false
}

// collect has the dropped continuations counted, and returns the count.
func collect() int64 {
	stack.Compact() // a resident one is its host's, and not collected
	for range 2 {   // the first may have begun before a drop
		runtime.GC()
	}
	cleanups := []metrics.Sample{{Name: "/gc/cleanups/queued:cleanups"}, {Name: "/gc/cleanups/executed:cleanups"}}
	for began := time.Now(); time.Since(began) < time.Second; time.Sleep(100 * time.Microsecond) {
		if metrics.Read(cleanups); cleanups[1].Value.Uint64() >= cleanups[0].Value.Uint64() {
			break
		}
	}
	return stack.Dropped()
}

// without returns the part of d that is about new threads.
func without(d *diag.Dump, old map[uint64]bool) *diag.Dump {
	rest := &diag.Dump{Process: d.Process, Time: d.Time, Containers: d.Containers}
	isNew := func(t *diag.Thread) bool {
		return !old[t.ID] && t.Kind != diag.Goroutine && t.State != weft.StateTerminated
	}
	for _, g := range d.Groups {
		g.Count = 0
	}
	for _, t := range d.Threads {
		if isNew(&t) {
			t.Count++
			rest.Threads = append(rest.Threads, t)
		}
	}
	rest.Groups = slices.DeleteFunc(d.Groups, func(g *diag.Group) bool { return g.Count == 0 })
	rest.Chains = slices.DeleteFunc(d.Chains, func(c diag.Chain) bool { return !slices.ContainsFunc(c.Threads, isNew) })
	return rest
}
