package wsync_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weft/weft"
	cgopin "github.com/weft/weft/cgo_pin"
	"github.com/weft/weft/internal/goruntime"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/internal/thread"
)

var onGoroutines = weft.Virtual().Scheduler(weft.SchedulerFunc(func(r weft.Runnable) error {
	go r.Run()
	return nil
}))

var inline = weft.Virtual().Scheduler(weft.SchedulerFunc(func(r weft.Runnable) error {
	r.Run()
	return nil
}))

// A runner is a thread of any sort, or a plain goroutine.
type runner struct {
	*weft.Thread
	done chan struct{}
}

// sorts are the ways that code can be run.
var sorts = []func(func()){
	func(fn func()) { weft.Go(fn) },
	func(fn func()) { go fn() },
	func(fn func()) { weft.Go(fn) },
	func(fn func()) { weft.Go(func() { cgopin.Do(fn) }) },
	func(fn func()) { weft.Go(fn) },
	func(fn func()) { onGoroutines.Start(fn) },
	func(fn func()) { weft.Go(fn) },
	func(fn func()) { onGoroutines.Start(func() { cgopin.Do(fn) }) },
}

func startAs(start func(func()), fn func()) runner {
	handle, done := make(chan *weft.Thread, 1), make(chan struct{})
	start(func() {
		defer close(done)
		handle <- weft.Current()
		fn()
	})
	return runner{<-handle, done}
}

func start(fn func()) runner { return startAs(sorts[0], fn) }

// blocked starts a virtual thread, and returns once it waits.
func blocked(t testing.TB, fn func()) runner {
	t.Helper()
	r := start(fn)
	awaitParked(t, r)
	return r
}

func awaitParked(t testing.TB, r runner) {
	t.Helper()
	testkit.Eventually(t, "the thread stops", func() bool { return r.State() != weft.StateRunnable })
	if r.State() == weft.StateTerminated {
		t.Fatal("the thread did not wait")
	}
}

func awaitState(t testing.TB, r runner, want weft.State) {
	t.Helper()
	testkit.Eventually(t, fmt.Sprint("the thread is ", want), func() bool { return r.State() == want })
}

func join(t testing.TB, runners ...runner) {
	t.Helper()
	patience := time.NewTimer(testkit.Patience)
	defer patience.Stop()
	for _, r := range runners {
		select {
		case <-r.done:
		case <-patience.C:
			t.Fatalf("%v is stuck on %v", r, resource(r))
		}
	}
}

// run runs fn on a virtual thread.
func run(t testing.TB, fn func()) {
	t.Helper()
	join(t, start(fn))
}

func resource(r runner) thread.Resource {
	if b := (*thread.Thread)(r.Thread).Blocker(); b != nil {
		return b.Resource
	}
	return nil
}

func is(t testing.TB, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got error %v, want %v", got, want)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func second[T any](_ T, err error) error { return err }

// A worker is one of storm's threads, with its own seeded choices.
type worker struct {
	*rand.Rand
	id int
}

func (w worker) moment() time.Duration { return time.Duration(w.IntN(100)) * time.Microsecond }

// briefly calls fn with a context that soon ends.
func (w worker) briefly(fn func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), w.moment())
	defer cancel()
	return fn(ctx)
}

func (w worker) dawdle() {
	if w.IntN(4) == 0 {
		weft.Yield()
	}
}

// storm runs body on n threads of mixed sorts, under a busy collector and a hail of
// stray unparks. Interrupts and stray wakeups can hide a lost wake-up, so tests run
// with and without those.
func storm(t *testing.T, n int, interrupts bool, body func(worker)) {
	t.Helper()
	testkit.BusyCollector(t)
	var released atomic.Bool
	runners := make([]runner, n)
	for i := range runners {
		runners[i] = startAs(sorts[i%len(sorts)], func() {
			for !released.Load() {
				weft.Park()
			}
			body(worker{rand.New(rand.NewPCG(1, uint64(i))), i})
		})
	}
	released.Store(true)
	for _, r := range runners {
		r.Unpark()
	}
	hail := rand.New(rand.NewPCG(2, 0))
	testkit.During(t, func() {
		victim := runners[hail.IntN(n)]
		victim.Unpark()
		if interrupts && hail.IntN(2) == 0 {
			victim.Interrupt()
		} else if interrupts {
			(*thread.Thread)(victim.Thread).Signal(thread.Wakeup)
		}
		time.Sleep(20 * time.Microsecond)
	})
	join(t, runners...)
}

// inBothWeathers runs a test that calls storm, without and with interrupts.
func inBothWeathers(t *testing.T, test func(t *testing.T, interrupts bool)) {
	t.Run("unparks", func(t *testing.T) { test(t, false) })
	t.Run("interrupts", func(t *testing.T) { test(t, true) })
}

// rounds is how often each of a storm's threads acts.
func rounds() int {
	if goruntime.Race {
		return testkit.Scale(150, 20)
	}
	return testkit.Scale(400, 40)
}
