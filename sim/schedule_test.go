package sim_test

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/coro"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/sim"
	"github.com/weft/weft/task"
	"github.com/weft/weft/wsync"
)

// medley uses a little of everything, and logs the order of events.
func medley() {
	var (
		mu      wsync.Mutex
		monitor wsync.Monitor
		a, b    = wsync.NewChan[int](1), wsync.NewChan[int](0)
	)
	serveEcho("echo")
	ctx, cancel := context.WithCancel(background)
	defer cancel()
	weft.AfterFunc(20*time.Millisecond, cancel)
	s := task.Open(ctx, task.Timeout(time.Second))
	defer s.Close()
	for i := range 4 {
		s.Go(func(ctx context.Context) error {
			conn := dial("echo:7")
			defer conn.Close()
			for ctx.Err() == nil {
				mu.Lock()
				weft.Sleep(time.Duration(sim.Rand().IntN(3)) * time.Millisecond)
				mu.Unlock()
				monitor.Do(weft.Yield)
				v := i
				chosen, _ := wsync.Select(a.SendCase(&v), a.RecvCase(&v), b.SendCase(&v), b.RecvCase(&v), wsync.Done(ctx))
				conn.Write([]byte{byte(v)})
				conn.Read(make([]byte, 1))
				sim.Logf("%d %d %d", i, chosen, v)
			}
			return nil
		})
	}
	is(s.Join(), context.Canceled)
}

func TestOneSeedOneSchedule(t *testing.T) {
	testkit.BusyCollector(t)
	seen := map[string]bool{}
	seeds := testkit.Scale[uint64](20, 4)
	for seed := range seeds {
		report, err := sim.Config{}.Replay(seed, medley)
		if err != nil {
			t.Fatal(err)
		}
		seen[strings.Join(report.Log, "\n")] = true
	}
	if len(seen) != int(seeds) {
		t.Errorf("%d seeds gave only %d schedules", seeds, len(seen))
	}
}

func TestScheduleIsTheSameOnEveryEngine(t *testing.T) {
	var all uint64
	for seed := range uint64(8) {
		report, err := sim.Config{}.Run(seed, medley)
		if err != nil {
			t.Fatal(err)
		}
		all = all*31 + report.Fingerprint
	}
	line := fmt.Sprintf("fingerprint %x.", all)
	if testkit.InChild(t) {
		t.Log(line)
		return
	}
	for _, env := range [][]string{{"WEFT=engine=portable", "GOMAXPROCS=8"}, {"WEFT=engine=auto", "GOMAXPROCS=1"}} {
		if out, err := testkit.Child(t, env...).CombinedOutput(); err != nil || !strings.Contains(string(out), line) {
			t.Errorf("with %v: %v; no %q in:\n%s", env, err, line, out)
		}
	}
}

// The orders are the same for every CPU, engine and Go release that runs this test. They
// may change only with the meaning of seeds.
func TestSeedsKeepTheirMeaning(t *testing.T) {
	var orders []string
	for seed := range uint64(6) {
		order := ""
		sim.Run(seed, func() {
			var threads []*weft.Thread
			for _, name := range "abc" {
				threads = append(threads, weft.Go(func() {
					order += string(name)
					weft.Sleep(time.Duration(sim.Rand().Uint64() % 2))
					order += string(name)
				}))
			}
			for _, th := range threads {
				th.Join()
			}
		})
		orders = append(orders, order)
	}
	if got, want := strings.Join(orders, " "), "abcbac ababcc cacbab cbbaac acbcab cbaabc"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// More threads than the engine keeps resident, so that they freeze and thaw.
func TestCrowd(t *testing.T) {
	testkit.BusyCollector(t)
	size := testkit.Scale(2000, 300)
	_, err := sim.Config{}.Replay(1, func() {
		var all wsync.WaitGroup
		sum := 0
		for i := range size {
			all.Go(func() {
				mine := new(i)
				ctx, cancel := weft.WithTimeout(background, time.Duration(1+i%7))
				defer cancel()
				is(weft.SleepContext(ctx, time.Hour), context.DeadlineExceeded)
				weft.Yield()
				sum += *mine
			})
		}
		all.Wait()
		equal(sum, size*(size-1)/2)
	})
	if err != nil {
		t.Error(err)
	}
}

func TestContinuationsInside(t *testing.T) {
	check(t, func() {
		began := weft.Now()
		next, stop := coro.Pull(iter.Seq[int](func(yield func(int) bool) {
			for i := 0; weft.Sleep(time.Second) == nil && yield(i); i++ {
			}
		}))
		defer stop()
		next()
		v, _ := next()
		equal(v, 1)
		equal(since(began), 2*time.Second)
	})
}

func TestBuiltInSchedulersAreSimulated(t *testing.T) {
	pool := weft.NewPool("p", 2)
	check(t, func() {
		for _, b := range []weft.Builder{weft.Platform(), weft.Virtual().Scheduler(pool), weft.Virtual().Scheduler(weft.DefaultScheduler())} {
			b.Start(func() { equal(sim.Active(), true) }).Join()
		}
	})
}

func TestSwitchAndSleepDoNotAllocate(t *testing.T) {
	testkit.NeedAssembly(t)
	allocs := func(rounds int) float64 {
		return testing.AllocsPerRun(3, func() {
			sim.Run(1, func() {
				for range rounds {
					weft.Sleep(time.Second)
					weft.Yield()
				}
			})
		})
	}
	if extra := allocs(10_000) - allocs(1); extra > 100 {
		t.Errorf("10,000 rounds made %v allocations", extra)
	}
}
