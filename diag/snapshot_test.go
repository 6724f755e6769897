package diag_test

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"runtime/pprof"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/weft/weft"
	cgopin "github.com/weft/weft/cgo_pin"
	"github.com/weft/weft/coro"
	"github.com/weft/weft/diag"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/task"
	"github.com/weft/weft/wsync"
)

func inStack(th *diag.Thread, function string) bool {
	return slices.ContainsFunc(th.Stack, func(f diag.Frame) bool { return strings.Contains(f.Function, function) })
}

func TestDumpDescribesAThread(t *testing.T) {
	set(t, "track", "all")
	var monitor wsync.Monitor
	ch := wsync.NewChan[int](0)
	var th *weft.Thread
	began := time.Now()
	pprof.Do(t.Context(), pprof.Labels("user", "ada"), func(context.Context) {
		th = start(t, "reader", func() { monitor.Do(func() { ch.Recv() }) })
	})
	parked(t, th)
	for _, compact := range []bool{false, true} {
		if compact {
			diag.Compact()
		}
		var e *diag.Thread
		testkit.Eventually(t, "the wait is dated", func() bool {
			e = diag.Snapshot().Thread(th.ID())
			return e.Waited > 0
		})
		if e.Name != "reader" || e.State != weft.StateWaiting || e.Kind != diag.Virtual || e.Labels["user"] != "ada" ||
			e.Creator != weft.Current().ID() || e.Waited > time.Since(began) || e.Carrier != "" {
			t.Errorf("got %+v of %+v", *e, e.Group)
		}
		contains(t, e.WaitsFor, "wsync.Chan[int]")
		contains(t, strings.Join(e.Holds, ""), "wsync.Monitor")
		contains(t, e.Stack.Operation(), "wsync.(*Chan[...]).Recv")
		contains(t, e.Stack.Site().File, "snapshot_test.go")
		contains(t, e.Entry.Function, "TestDumpDescribesAThread")
		contains(t, e.CreatedAt.Function, "diag_test.start")
		if compact && testkit.Assembly() && e.Place != diag.Frozen {
			t.Errorf("after Compact it is %s", e.Place)
		}
	}
}

func TestDumpHasEveryKindOfWaiter(t *testing.T) {
	goChannel := make(chan struct{})
	defer close(goChannel)
	inGo := start(t, "", func() { <-goChannel })
	pinned := start(t, "", func() { cgopin.Do(idle) })
	nested := start(t, "", func() { coro.New(coro.NewScope("s"), idle).Run() })
	platform := weft.Platform().Start(idle)
	defer platform.Join()
	defer platform.Interrupt()
	standIn := make(chan *weft.Thread)
	go func() {
		standIn <- weft.Current()
		idle()
	}()
	plain := <-standIn
	defer plain.Interrupt()
	parked(t, pinned, nested, platform, plain)

	var d *diag.Dump
	testkit.Eventually(t, "it blocks in Go", func() bool {
		d = diag.Snapshot()
		return d.Thread(inGo.ID()).GoState == "chan receive"
	})
	if e := d.Thread(pinned.ID()); !e.Pinned || !inStack(e, "idle") {
		t.Errorf("pinned: %+v", e.Group)
	}
	if e := d.Thread(nested.ID()); !inStack(e, "EveryKindOfWaiter") || testkit.Assembly() && !inStack(e, "idle") {
		t.Errorf("in a continuation: %+v", e.Group)
	}
	for th, kind := range map[*weft.Thread]diag.ThreadKind{platform: diag.Platform, plain: diag.Goroutine} {
		if e := d.Thread(th.ID()); e.Kind != kind || e.Place != diag.OnGoroutine || !inStack(e, "idle") {
			t.Errorf("%s: %+v", kind, e.Group)
		}
	}
}

func TestDumpWhileEveryCarrierIsStuck(t *testing.T) {
	testkit.NeedAssembly(t)
	set(t, "timeslice", "1h")
	var stop atomic.Bool
	defer stop.Store(true)
	deadlock(t)
	awaitChains(t, "deadlocked a-b")
	for range weft.SchedulerStats().Parallelism {
		start(t, "spinner", func() {
			for !stop.Load() {
			}
		})
	}
	testkit.Eventually(t, "a spinner is seen on its carrier", func() bool {
		return slices.ContainsFunc(awaitChains(t, "deadlocked a-b").Threads, func(e diag.Thread) bool {
			return e.Place == diag.Mounted && strings.HasPrefix(e.Carrier, "worker-") && inStack(&e, "EveryCarrierIsStuck")
		})
	})
}

func TestIdenticalStacksAreGrouped(t *testing.T) {
	var threads []*weft.Thread
	for range 300 {
		pprof.Do(t.Context(), pprof.Labels("tier", "gold"), func(context.Context) { threads = append(threads, start(t, "", idle)) })
	}
	parked(t, threads...)
	d := diag.Snapshot()
	if g := d.Groups[0]; g.Count != 300 || g != d.Thread(threads[7].ID()).Group {
		t.Errorf("the largest group is %+v", g)
	}
	var text, raw bytes.Buffer
	check(t, d.WriteText(&text, 5))
	contains(t, text.String(), "300 virtual threads, waiting:", "... and 295 more", "at weft.Park", "tier=gold")
	check(t, d.WriteProfile(&raw))
	p, err := profile.Parse(&raw)
	check(t, err)
	if !slices.ContainsFunc(p.Sample, func(s *profile.Sample) bool {
		return s.Value[0] == 300 && s.HasLabel("state", "waiting") && s.HasLabel("tier", "gold")
	}) {
		t.Errorf("the profile is %v", p)
	}
}

func TestTreeOfScopesAndExecutors(t *testing.T) {
	pool := task.NewExecutor(task.Name("pool"))
	defer pool.Close()
	defer pool.ShutdownNow()
	task.Submit(pool, func(ctx context.Context) (int, error) {
		s := task.Open(ctx, task.Name("fan-out"))
		defer s.Close()
		for range 3 {
			s.Go(func(context.Context) error { return weft.Sleep(time.Hour) })
		}
		return 0, s.Join()
	})
	var d *diag.Dump
	testkit.Eventually(t, "the subtasks start", func() bool {
		d = diag.Snapshot()
		return len(d.Containers) == 2 && d.Containers[1].Threads == 3
	})
	executor, scope := d.Containers[0], d.Containers[1]
	if executor != (diag.Container{ID: 1, Kind: "executor", Name: "pool", Threads: 1}) || scope.Parent != 1 || d.Thread(scope.Owner).Container != 1 {
		t.Errorf("got %+v", d.Containers)
	}
	contains(t, d.String(), "  executor 1 \"pool\": 1 thread\n    scope 2 \"fan-out\": 3 threads, owned by #")
}

func TestOpenAndBlockedChains(t *testing.T) {
	var (
		monitor, notified wsync.Monitor
		mutex             wsync.Mutex
	)
	release := wsync.NewLatch(1)
	defer release.CountDown()
	head := start(t, "head", func() { monitor.Do(func() { release.Wait() }) })
	parked(t, head, start(t, "unnotified", func() { notified.Do(func() { notified.Wait() }) }))
	parked(t, start(t, "middle", func() {
		mutex.Lock()
		defer mutex.Unlock()
		monitor.Do(func() {})
	}))
	notified.Do(func() { // its holder is no link from the thread that awaits a notify
		tail := start(t, "tail", func() { mutex.Lock(); defer mutex.Unlock() })
		start(t, "joiner", func() { tail.Join() })
		start(t, "side", func() { monitor.Do(func() {}) })
		d := awaitChains(t, "blocked side-head", "open joiner-tail-middle-head")
		contains(t, strings.Join(d.Chains[1].Threads[2].Holds, ""), "wsync.Mutex")
	})
}

func TestDeadlockIsReportedOnceWithWhatIsBehindIt(t *testing.T) {
	held := deadlock(t)
	start(t, "c", func() { held.Lock(); defer held.Unlock() })
	diag.Compact()
	d := awaitChains(t, "blocked c-a", "deadlocked a-b")
	contains(t, d.String(), "1 deadlock", "Lock chain, deadlocked:", `"a" waits for wsync.ReentrantMutex`, `"a" is in another chain`)
	if only := diag.SnapshotWith(diag.DumpOptions{ChainsOnly: true}); len(only.Threads) != 3 {
		t.Errorf("ChainsOnly has %d threads", len(only.Threads))
	}
}

func TestDeadlockThroughAMonitorAFutureAJoinAndAGoroutine(t *testing.T) {
	var (
		monitor wsync.Monitor
		mutex   wsync.Mutex
	)
	pool := task.NewExecutor(task.Factory(weft.Virtual().Name("task").Factory()))
	defer pool.Close()
	mutexHeld, monitorHeld := wsync.NewLatch(1), wsync.NewLatch(1)
	go func() {
		mutex.Lock()
		defer mutex.Unlock()
		mutexHeld.CountDown()
		monitorHeld.Wait()
		monitor.Do(func() {})
	}()
	mutexHeld.Wait()
	locker := start(t, "locker", func() { mutex.Lock(); defer mutex.Unlock() })
	future := task.Submit(pool, func(context.Context) (int, error) { return 0, locker.Join() })
	getter := start(t, "getter", func() {
		monitor.Do(func() {
			monitorHeld.CountDown()
			future.Get()
		})
	})
	defer getter.Interrupt()
	awaitChains(t, "deadlocked -getter-task-locker")
}

func TestCycleWithATimeoutIsNoDeadlock(t *testing.T) {
	var a, b *weft.Thread
	ready := wsync.NewLatch(1)
	a = start(t, "a", func() { ready.Wait(); b.Join() })
	b = start(t, "b", func() { a.JoinTimeout(time.Hour) })
	ready.CountDown()
	awaitChains(t, "open a-b")
}

// Threads take locks in order, start, end, sleep and block in Go, while they are dumped,
// frozen, recorded and collected. Each entry must be consistent, and each must finish.
func TestBusyHealthyProgram(t *testing.T) {
	testkit.BusyCollector(t)
	defer diag.StartRecording(diag.RecordOptions{}).Stop()
	var (
		stop     atomic.Bool
		monitors [3]wsync.Monitor
		mutexes  [3]wsync.Mutex
		workers  []*weft.Thread
	)
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 0))
		workers = append(workers, weft.Go(func() {
			for !stop.Load() {
				m, first := &mutexes[random.IntN(3)], random.IntN(3)
				monitors[first].Do(func() {
					weft.Yield()
					monitors[first+random.IntN(3-first)].Do(func() {
						m.Lock()
						defer m.Unlock()
						weft.Go(weft.Yield).Join()
					})
				})
				if random.IntN(50) == 0 {
					time.Sleep(time.Microsecond)
				}
			}
		}))
	}
	var failures []error
	for began, n := time.Now(), 0; n < 5 || time.Since(began) < testkit.Scale(time.Second, 100*time.Millisecond); n++ {
		if n%16 == 3 {
			diag.Compact()
		}
		d := diag.SnapshotWith(diag.DumpOptions{ChainsOnly: n%2 == 0})
		if len(d.Deadlocks()) > 0 || diag.ReadMetrics().Deadlocks > 0 {
			failures = append(failures, errors.New("a deadlock in:\n"+d.String()))
		}
		for _, e := range d.Threads {
			atRest := e.Place == diag.Frozen || e.Place == diag.Resident
			if e.State == weft.StateTerminated || atRest && e.State == weft.StateBlocked && !strings.Contains(e.Stack.Operation(), "Monitor") {
				failures = append(failures, errors.New(e.String()+" is inconsistent in:\n"+d.String()))
			}
		}
		text, err := d.MarshalJSON()
		failures = append(failures, err, new(diag.Dump).UnmarshalJSON(text))
	}
	stop.Store(true)
	for _, w := range workers {
		failures = append(failures, w.Join())
	}
	check(t, errors.Join(failures...))
}

func TestNamesStayText(t *testing.T) {
	const hostile = "x\x1b[2J\r\n\u202e\xff"
	pprof.Do(t.Context(), pprof.Labels(hostile, hostile), func(context.Context) { parked(t, start(t, hostile, idle)) })
	text := diag.Snapshot().String()
	if strings.ContainsAny(text, "\x1b\r\u202e\ufffd") || strings.Count(text, `x\x1b[2J\r\n\u202e\xff`) != 3 {
		t.Errorf("got %q", text)
	}
}

func TestTooManyGoroutinesToStop(t *testing.T) {
	if testing.Short() || !testkit.Assembly() {
		t.Skip("makes more goroutines than the race detector is quick with")
	}
	quit := make(chan struct{})
	defer close(quit)
	const many = 20_001
	for range many {
		go func() { <-quit }()
	}
	pinned := start(t, "", func() { cgopin.Do(idle) })
	parked(t, pinned)
	testkit.Eventually(t, "the goroutines are grouped", func() bool { return diag.Snapshot().Goroutines[0].Count == many })
	if d := diag.Snapshot(); len(d.Notes) != 1 || d.Thread(pinned.ID()).Stack != nil {
		t.Errorf("the world was stopped: notes %q", d.Notes)
	}
	if d := diag.SnapshotWith(diag.DumpOptions{AllStacks: true}); !inStack(d.Thread(pinned.ID()), "idle") {
		t.Error("AllStacks did not read the stack")
	}
}
