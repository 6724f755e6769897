package sim_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/coro"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/sim"
	"github.com/weft/weft/stack"
	"github.com/weft/weft/task"
	"github.com/weft/weft/wsync"
)

var background = context.Background()

// fails checks that err matches want, and has each of texts.
func fails(t *testing.T, err, want error, texts ...string) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("no %q in: %v", text, err)
		}
	}
}

// check runs main under some seeds.
func check(t *testing.T, main func()) {
	t.Helper()
	sim.Config{Seeds: testkit.Scale(20, 3)}.Test(t, main)
}

func equal[T comparable](got, want T) {
	if got != want {
		sim.Failf("got %v, want %v", got, want)
	}
}

func is(got, want error) {
	if !errors.Is(got, want) {
		sim.Failf("got error %v, want %v", got, want)
	}
}

func must[T any](v T, err error) T {
	is(err, nil)
	return v
}

func since(t time.Time) time.Duration { return weft.Now().Sub(t) }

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

func TestTimeMovesOnlyWhenAllWait(t *testing.T) {
	check(t, func() {
		began, woke := weft.Now(), false
		equal(began, time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC))
		sleeper := weft.Go(func() { weft.Sleep(24 * time.Hour); woke = true })
		for range 100 {
			weft.Yield()
		}
		equal(since(began), 0)
		equal(woke, false)
		sleeper.Join()
		equal(since(began), 24*time.Hour)
	})
}

func TestManyTimers(t *testing.T) {
	check(t, func() {
		began := weft.Now()
		var timers []*weft.Timer
		rang := 0
		for i := range 200 {
			d := time.Duration(1 + sim.Rand().IntN(50))
			timers = append(timers, weft.AfterFunc(d, func() {
				equal(i%4, 0)
				equal(since(began), d)
				rang++
			}))
		}
		for i, timer := range timers {
			if i%4 != 0 {
				equal(timer.Stop(), true)
				equal(timer.Stop(), false)
			}
		}
		weft.Sleep(time.Second)
		equal(rang, 50)
		equal(timers[0].Stop(), false)
	})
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

func TestWithTimeout(t *testing.T) {
	type key struct{}
	errLate := errors.New("late")
	check(t, func() {
		began := weft.Now()
		ctx, cancel := weft.WithTimeoutCause(context.WithValue(background, key{}, 1), time.Hour, errLate)
		defer cancel()
		child, stop := context.WithCancel(context.WithValue(ctx, key{}, 1))
		defer stop()
		longer, stop := weft.WithTimeout(child, 2*time.Hour)
		defer stop()
		deadline, _ := longer.Deadline()
		equal(deadline.Sub(began), time.Hour)
		equal(longer.Value(key{}), 1)
		equal(weft.SleepContext(longer, 3*time.Hour), context.DeadlineExceeded)
		equal(since(began), time.Hour)
		equal(child.Err(), context.DeadlineExceeded)
		equal(context.Cause(longer), errLate)

		parent, end := context.WithCancelCause(background)
		ctx, cancel = weft.WithTimeout(parent, time.Hour)
		defer cancel()
		end(errLate)
		equal(ctx.Err(), context.Canceled)
		equal(context.Cause(ctx), errLate)

		ctx, cancel = weft.WithTimeout(background, 0)
		defer cancel()
		equal(ctx.Err(), context.DeadlineExceeded)
		ctx, cancel = weft.WithTimeout(background, time.Hour)
		cancel()
		weft.Sleep(2 * time.Hour)
		equal(ctx.Err(), context.Canceled)
	})
}

func lockBoth(first, second sync.Locker) {
	first.Lock()
	defer first.Unlock()
	weft.Sleep(time.Second)
	second.Lock()
	defer second.Unlock()
}

func TestDeadlock(t *testing.T) {
	main := func() {
		var a wsync.Mutex
		var b wsync.ReentrantMutex
		weft.Virtual().Name("ab").Start(func() { lockBoth(&a, &b) })
		weft.Virtual().Name("ba").Start(func() { lockBoth(&b, &a) }).Join()
	}
	err := sim.Run(1, main)
	fails(t, err, sim.ErrDeadlock, "seed 1", "at 1s", "deadlocked chain", "blocked chain", `thread 2 "ab" waits for`, "sim_test.lockBoth")
	if again := sim.Run(1, main); strings.Split(again.Error(), "\n\t\t")[0] != strings.Split(err.Error(), "\n\t\t")[0] {
		t.Errorf("the reports differ:\n%v\n%v", err, again)
	}
	fails(t, sim.Run(1, func() { weft.Sleep(math.MaxInt64) }), sim.ErrDeadlock)
}

func TestLeak(t *testing.T) {
	fails(t, sim.Run(1, func() { weft.Virtual().Name("idler").Start(weft.Park) }), sim.ErrLeak, `"idler" is waiting`)
	fails(t, sim.Run(1, func() { weft.Go(func() { weft.Sleep(time.Hour) }) }), sim.ErrLeak, "sim_test.TestLeak")
	check(t, func() {
		weft.Go(weft.Yield)
		sim.NewNode("server", weft.Park)
	})
}

func TestLimits(t *testing.T) {
	_, err := sim.Config{MaxSteps: 1000}.Run(1, func() {
		for {
			weft.Yield()
		}
	})
	fails(t, err, sim.ErrLimit, "1000 steps", "TestLimits")
	report, err := sim.Config{MaxTime: time.Minute}.Run(1, func() {
		for {
			weft.Sleep(7 * time.Second)
		}
	})
	fails(t, err, sim.ErrLimit, "1m0s")
	if report.Elapsed != time.Minute {
		t.Errorf("%v elapsed", report.Elapsed)
	}
}

func TestFailures(t *testing.T) {
	errBoom := errors.New("boom")
	err := sim.Run(1, func() { weft.Go(func() { panic(errBoom) }).Join() })
	fails(t, err, errBoom, "thread 2", "TestFailures")
	if _, ok := errors.AsType[*weft.PanicError](err); !ok {
		t.Errorf("%v is not a PanicError", err)
	}
	fails(t, sim.Run(1, func() { sim.Failf("bad: %w", errBoom); t.Error("Failf returned") }), sim.ErrFailed, "bad: boom")
	fails(t, sim.Run(1, runtime.Goexit), sim.ErrFailed, "Goexit")
	check(t, func() { weft.Go(runtime.Goexit).Join() })
}

func TestTearDownEndsEveryThread(t *testing.T) {
	for seed := range uint64(20) {
		var threads []*weft.Thread
		deferred := 0
		start := func(fn func()) {
			threads = append(threads, weft.Go(func() {
				defer func() { deferred++ }()
				fn()
			}))
		}
		err := sim.Run(seed, func() {
			start(weft.Park)
			start(func() { defer weft.Park(); defer panic("in a clean-up"); weft.Park() })
			start(func() { defer func() { threads = append(threads, weft.Go(weft.Park)) }(); weft.Park() })
			start(func() {
				task.Open(background).Go(func(context.Context) error { return weft.SleepContext(background, math.MaxInt64) })
				weft.Park()
			})
			start(func() { coro.New(coro.NewScope("nested"), weft.Park).Run() })
			weft.Park()
		})
		fails(t, err, sim.ErrDeadlock)
		if deferred != 5 || len(threads) != 6 {
			t.Errorf("%d deferred calls ran, in %d threads", deferred, len(threads))
		}
		home := (*thread.Thread)(threads[0]).Home()
		for th := range thread.All() {
			if th.Home() == home {
				t.Errorf("%v is left", th)
			}
		}
		threads[0].Unpark()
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

func TestBlockingInGoIsReported(t *testing.T) {
	release := make(chan struct{})
	var mu sync.Mutex
	mu.Lock()
	blocks := map[string]func(){"chan receive": func() { <-release }}
	if !testing.Short() {
		blocks["sync.Mutex.Lock"] = func() { mu.Lock() }
	}
	var blocked []*weft.Thread
	for state, block := range blocks {
		started := make(chan *weft.Thread, 1)
		err := sim.Run(1, func() { started <- weft.Current(); block(); weft.Park() })
		fails(t, err, sim.ErrNondeterministic, state, "TestBlockingInGoIsReported", "sim_test.go:")
		blocked = append(blocked, <-started)
	}
	close(release)
	mu.Unlock()
	for _, th := range blocked {
		testkit.Eventually(t, "the abandoned run is torn down", func() bool { return !th.IsAlive() })
	}
}

func TestBriefBlockIsReported(t *testing.T) {
	testkit.NeedAssembly(t)
	err := sim.Run(1, func() {
		for range 100 { // a collection can hide one
			time.Sleep(time.Microsecond)
			weft.Yield()
		}
	})
	fails(t, err, sim.ErrNondeterministic, "time.Sleep", "TestBriefBlockIsReported")
}

func TestOtherEscapesAreReported(t *testing.T) {
	for text, main := range map[string]func(){
		"real time": func() {
			ctx, cancel := context.WithTimeout(background, time.Hour)
			defer cancel()
			weft.SleepContext(ctx, time.Second)
		},
		"another scheduler": func() { weft.Virtual().Scheduler(new(weft.Loop)).Start(func() {}) },
		"outside the simulation woke": func() {
			parked, woken := weft.Go(weft.Park), make(chan error, 1)
			weft.Sleep(1)
			go func() { woken <- parked.Unpark() }()
			for len(woken) == 0 {
				runtime.Gosched()
			}
		},
		"from time.Now": func() {
			listen(":1").(interface{ SetDeadline(time.Time) error }).SetDeadline(time.Now().Add(time.Hour))
		},
	} {
		fails(t, sim.Run(1, main), sim.ErrNondeterministic, text, "TestOtherEscapesAreReported")
	}
}

func TestPinnedWaitIsReported(t *testing.T) {
	if testkit.Isolated(t) { // the run is abandoned for good
		fails(t, sim.Run(1, func() { stack.Here().Pin(); weft.Yield(); weft.Sleep(1) }), sim.ErrNondeterministic, "pinned", "TestPinnedWait")
	}
}

func TestBuiltInSchedulersAreSimulated(t *testing.T) {
	pool := weft.NewPool("p", 2)
	check(t, func() {
		for _, b := range []weft.Builder{weft.Platform(), weft.Virtual().Scheduler(pool), weft.Virtual().Scheduler(weft.DefaultScheduler())} {
			b.Start(func() { equal(sim.Active(), true) }).Join()
		}
	})
}

func TestDivergentReplay(t *testing.T) {
	runs := 0
	diverge := func() {
		weft.Yield()
		if runs++; runs%2 == 0 {
			weft.Sleep(time.Second)
		}
	}
	_, err := sim.Config{}.Replay(3, diverge)
	fails(t, err, sim.ErrNondeterministic, "step 2", "TestDivergentReplay")
	_, err = sim.Config{}.Replay(3, func() {
		if runs++; runs%2 == 0 {
			sim.Failf("only now")
		}
	})
	fails(t, err, sim.ErrNondeterministic, "only now")
}

// lostUpdate never waits: only a switch between two critical sections shows its bug.
func lostUpdate() {
	var mu wsync.Mutex
	var both wsync.WaitGroup
	balance := 0
	for range 2 {
		both.Go(func() {
			mu.Lock()
			seen := balance
			mu.Unlock()
			mu.Lock()
			balance = seen + 1
			mu.Unlock()
		})
	}
	both.Wait()
	sim.Logf("balance %d", balance)
	equal(balance, 2)
}

// longLead fails if one thread takes 40 steps before another has taken one.
func longLead() {
	steps := 0
	slow := weft.Go(func() { equal(steps < 40, true) })
	ping, pong := wsync.NewChan[int](0), wsync.NewChan[int](0)
	echo := weft.Go(func() {
		for v := range ping.All() {
			pong.Send(v)
		}
	})
	for ; steps < 40; steps++ {
		ping.Send(0)
		pong.Recv()
	}
	ping.Close()
	echo.Join()
	slow.Join()
}

func TestExploration(t *testing.T) {
	for _, strategy := range []sim.Strategy{sim.Mixed, sim.Random, sim.Priority} {
		_, err := sim.Config{Strategy: strategy, Seeds: 200}.Search(lostUpdate)
		fails(t, err, sim.ErrFailed)
	}
	_, err := sim.Config{Strategy: sim.Priority, Seeds: 200}.Search(longLead)
	fails(t, err, sim.ErrFailed)
	if _, err := (sim.Config{Strategy: sim.Random, Seeds: 50}).Search(longLead); err != nil {
		t.Errorf("the bug that is meant to need priorities does not: %v", err)
	}
}

type recorder struct {
	testing.TB
	failed bool
	out    string
}

func (r *recorder) Name() string                      { return "TestBank/it's" }
func (r *recorder) Failed() bool                      { return r.failed }
func (r *recorder) Logf(format string, args ...any)   { r.out += fmt.Sprintf(format, args...) }
func (r *recorder) Fatalf(format string, args ...any) { r.Logf("FATAL "+format, args...) }

func TestTest(t *testing.T) {
	t.Setenv("WEFT_SEED", "")
	t.Setenv("WEFT_SEEDS", "")
	output := func(c sim.Config, main func(), wants ...string) string {
		t.Helper()
		r := &recorder{TB: t}
		c.Test(r, main)
		for _, want := range wants {
			if !strings.Contains(r.out, want) {
				t.Errorf("no %q in: %s", want, r.out)
			}
		}
		return r.out
	}
	seed := uint64(1)
	for sim.Run(seed, lostUpdate) == nil {
		seed++
	}
	found := output(sim.Config{Parallel: 8}, lostUpdate, "FATAL", "got 1, want 2", "thread 1: balance 1",
		fmt.Sprintf("WEFT_SEED=%d go test", seed), `-run '^TestBank$/^it'\''s$'`)

	runs := 0
	output(sim.Config{Parallel: 1}, func() { runs++; equal(runs != 5, true) }, "nondeterministic", "a replay gave")
	r := &recorder{TB: t}
	sim.Config{Parallel: 1}.Test(r, func() { r.failed = true })
	if !strings.Contains(r.out, "WEFT_SEED=1 ") {
		t.Errorf("after t.Error: %s", r.out)
	}

	t.Setenv("WEFT_SEEDS", "3")
	runs = 0
	if output(sim.Config{Parallel: 1}, func() { runs++ }); runs != 4 {
		t.Errorf("3 seeds and a replay made %d runs", runs)
	}
	t.Setenv("WEFT_SEED", fmt.Sprint(seed))
	output(sim.Config{}, lostUpdate, found)
	output(sim.Config{}, func() {}, "passed")
	t.Setenv("WEFT_SEED", "x")
	output(sim.Config{}, lostUpdate, "FATAL", "not a number")
}

func TestMisuse(t *testing.T) {
	testkit.Panics(t, "outside a simulation", func() { sim.NewNode("a", nil) })
	testkit.Panics(t, "negative", func() { sim.Config{MaxSteps: -1}.Run(1, func() {}) })
	var stale *sim.Node
	for range 2 {
		sim.Run(1, func() {
			testkit.Panics(t, "inside another", func() { sim.Run(1, func() {}) })
			testkit.Panics(t, "already a node", func() { sim.NewNode("main", nil) })
			testkit.Panics(t, "host name", func() { sim.NewNode("a:b", nil) })
			testkit.Panics(t, "cannot crash", sim.CurrentNode().Crash)
			testkit.Panics(t, "probabilities", func() { sim.SetLinks(sim.Link{Loss: math.NaN()}) })
			if stale != nil {
				testkit.Panics(t, "another run", stale.Restart)
			}
			stale = sim.NewNode("a", nil)
		})
	}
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
