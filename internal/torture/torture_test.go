// Package torture runs real work from the standard library on virtual threads, among
// yields, freezes, collections and profilers. For a long run:
//
//	go test ./internal/torture -v -timeout 0 -for 20m -seed 2
package torture

import (
	"context"
	"flag"
	"io"
	"maps"
	"math/rand/v2"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weft/weft"
	cgopin "github.com/weft/weft/cgo_pin"
	"github.com/weft/weft/coro"
	"github.com/weft/weft/internal/testkit"
)

var (
	duration = flag.Duration("for", 0, "how long to run; by default a few rounds")
	seed     = flag.Uint64("seed", 1, "chooses the jobs and the disturbances")
)

type tally struct {
	sync.Mutex
	counts map[string]int
}

func (c *tally) add(counts map[string]int) {
	c.Lock()
	defer c.Unlock()
	for what, n := range counts {
		c.counts[what] += n
	}
}

// A worker is one thread's run of one job.
type worker struct {
	*rand.Rand
	counts map[string]int
	scope  *coro.Scope // set inside a continuation
}

// pause is called from deep inside the library's code.
func (w *worker) pause() {
	switch n := w.IntN(100); {
	case n < 40 && w.scope != nil:
		coro.Yield(w.scope)
	case n < 80:
		w.counts["yields"]++
		weft.Yield()
	case n < 90:
		w.counts["parks"]++
		weft.Sleep(time.Duration(w.IntN(50_000)))
	case n < 97:
		w.counts["parks"]++
		child := weft.Go(func() {})
		for began := time.Now(); n < 92 && time.Since(began) < 50*time.Microsecond; { // so that it is stolen
		}
		child.Join()
	case n < 99:
		w.counts["sleeps in Go"]++
		time.Sleep(time.Microsecond)
	default:
		w.counts["pinned parks"]++
		cgopin.Do(func() { weft.Sleep(time.Microsecond) })
	}
}

// run does a job directly, or in a continuation that is frozen at each of its yields.
func (w *worker) run(j job) (err error) {
	if w.IntN(2) == 0 {
		return j(w)
	}
	w.scope = coro.NewScope("job")
	for c := coro.New(w.scope, func() { err = j(w) }); !c.Done(); {
		if c.Run(); c.Freeze() {
			w.counts["freezes"]++
		}
	}
	return err
}

func disturb(r *rand.Rand) string {
	pause := time.Duration(1+r.IntN(20)) * time.Millisecond
	defer time.Sleep(pause)
	switch r.IntN(8) {
	case 0:
		if pprof.StartCPUProfile(io.Discard) == nil {
			time.Sleep(pause)
			go pprof.StopCPUProfile() // which takes a fifth of a second
		}
		return "CPU profiles"
	case 1:
		if trace.Start(io.Discard) == nil {
			time.Sleep(pause)
			trace.Stop()
		}
		return "traces"
	case 2:
		pprof.Lookup("goroutine").WriteTo(io.Discard, r.IntN(3))
		return "goroutine profiles"
	case 3:
		runtime.GOMAXPROCS(1 + r.IntN(6))
		return "changes of GOMAXPROCS"
	}
	runtime.GC()
	return "forced collections"
}

func TestTorture(t *testing.T) {
	runtime.SetBlockProfileRate(1000)
	runtime.SetMutexProfileFraction(5)
	jobs := allJobs(t)
	names := slices.Sorted(maps.Keys(jobs))
	total := tally{counts: map[string]int{}}
	chaos := rand.New(rand.NewPCG(*seed, 0))
	testkit.During(t, func() { total.add(map[string]int{disturb(chaos): 1}) })

	r := rand.New(rand.NewPCG(*seed, 1))
	var slowest time.Duration
	for round, began := 0, time.Now(); !t.Failed() && (round < testkit.Scale(4, 1) || time.Since(began) < *duration); round++ {
		// In some rounds nothing blocks in Go, so that carriers take their locks again.
		chosen := names
		if round%2 == 1 {
			chosen = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return strings.HasPrefix(name, "io/") })
		}
		threads := make([]*weft.Thread, []int{testkit.Scale(400, 40), 300, 3, 1}[round%7%4])
		roundBegan := time.Now()
		for i := range threads {
			name := chosen[r.IntN(len(chosen))]
			w := &worker{Rand: rand.New(rand.NewPCG(r.Uint64(), 2)), counts: map[string]int{name: 1}}
			threads[i] = weft.Go(func() {
				pprof.Do(context.Background(), pprof.Labels("job", name), func(context.Context) {
					if err := w.run(jobs[name]); err != nil {
						t.Errorf("seed %d, round %d: %s: %v", *seed, round, name, err)
					}
				})
				total.add(w.counts)
			})
		}
		for _, th := range threads {
			if ended, err := th.JoinTimeout(2 * testkit.Patience); !ended || err != nil {
				panic("round is stuck on " + th.String())
			}
		}
		slowest = max(slowest, time.Since(roundBegan))
	}
	total.Lock()
	defer total.Unlock()
	t.Logf("engine %v; the slowest round took %v\n%v\n%+v", weft.Engine(), slowest, total.counts, weft.SchedulerStats())
}
