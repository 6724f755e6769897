package diag_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/diag"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/wsync"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%.3000s", want, text)
		}
	}
}

// start starts a thread, which is interrupted and joined when the test ends.
func start(t *testing.T, name string, fn func()) *weft.Thread {
	th := weft.Virtual().Name(name).Start(fn)
	t.Cleanup(func() {
		th.Interrupt()
		th.Join()
	})
	return th
}

func idle() {
	for !weft.Current().IsInterrupted() {
		weft.Park()
	}
}

func parked(t *testing.T, threads ...*weft.Thread) {
	t.Helper()
	testkit.Eventually(t, "the threads park", func() bool {
		return !slices.ContainsFunc(threads, func(th *weft.Thread) bool { return th.State() == weft.StateRunnable })
	})
}

// set changes a setting for the length of the test.
func set(t *testing.T, key, value string) {
	all := diag.Settings()
	old := all[slices.IndexFunc(all, func(s diag.Setting) bool { return s.Key == key })]
	check(t, diag.Set(key+"="+value))
	t.Cleanup(func() { check(t, diag.Set(key+"="+old.Value)) })
}

// shapes returns each chain as its kind and its threads' names, sorted.
func shapes(chains []diag.Chain) (all []string) {
	for _, c := range chains {
		var names []string
		for _, th := range c.Threads {
			names = append(names, th.Name)
		}
		if c.Kind == diag.Deadlocked { // a cycle may begin anywhere
			first := slices.Index(names, slices.Min(names))
			names = slices.Concat(names[first:], names[:first])
		}
		all = append(all, string(c.Kind)+" "+strings.Join(names, "-"))
	}
	slices.Sort(all)
	return all
}

// awaitChains waits until the program's chains are just those wanted.
func awaitChains(t *testing.T, want ...string) (d *diag.Dump) {
	t.Helper()
	defer func() {
		if t.Failed() {
			t.Logf("the chains were %q", shapes(d.Chains))
		}
	}()
	testkit.Eventually(t, strings.Join(want, ", "), func() bool {
		d = diag.Snapshot()
		return slices.Equal(shapes(d.Chains), want)
	})
	return d
}

// deadlock has the threads a and b wait for each other, and returns a's lock.
func deadlock(t *testing.T) *wsync.ReentrantMutex {
	locks, both := new([2]wsync.ReentrantMutex), wsync.NewBarrier(3, nil)
	for i, name := range []string{"a", "b"} {
		start(t, name, func() {
			locks[i].Lock()
			defer locks[i].Unlock()
			both.Wait()
			if locks[1-i].LockContext(t.Context()) == nil {
				locks[1-i].Unlock()
			}
		})
	}
	both.Wait()
	return &locks[0]
}

func receive[T any](t *testing.T, ch <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-ch:
	case <-time.After(testkit.Patience):
		t.Fatal("nothing was sent")
	}
	return v
}
