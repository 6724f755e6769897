package weft_test

import (
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/bench/measure"
	cgopin "github.com/weft/weft/cgo_pin"
	"github.com/weft/weft/coro"
	"github.com/weft/weft/internal/testkit"
)

// goScheduler runs each resumption on a goroutine of its own.
var goScheduler = weft.SchedulerFunc(func(r weft.Runnable) error {
	go r.Run()
	return nil
})

// A starter starts a thread of some sort.
type starter func(fn func()) *weft.Thread

// onEachSort runs test once for each way that a thread can be run.
func onEachSort(t *testing.T, test func(t *testing.T, start starter)) {
	scope := coro.NewScope("nested")
	for name, start := range map[string]starter{
		"virtual":  weft.Go,
		"platform": weft.Platform().Start,
		"custom":   weft.Virtual().Scheduler(goScheduler).Start,
		"pinned":   func(fn func()) *weft.Thread { return weft.Go(func() { cgopin.Do(fn) }) },
		"nested":   func(fn func()) *weft.Thread { return weft.Go(coro.New(scope, coro.New(scope, fn).Run).Run) },
		"detached": func(fn func()) *weft.Thread { return weft.Go(func() { weft.Blocking(fn) }) },
	} {
		t.Run(name, func(t *testing.T) { test(t, start) })
	}
}

func join(t testing.TB, threads ...*weft.Thread) {
	t.Helper()
	for _, th := range threads {
		if ended, err := th.JoinTimeout(testkit.Patience); !ended || err != nil {
			t.Fatalf("%v: ended %v, error %v", th, ended, err)
		}
	}
}

func awaitState(t testing.TB, th *weft.Thread, want weft.State) {
	t.Helper()
	testkit.Eventually(t, fmt.Sprint("the thread is ", want), func() bool { return th.State() == want })
}

// A gate parks its thread until it is opened.
type gate struct{ open atomic.Bool }

func (g *gate) wait() {
	for !g.open.Load() {
		weft.Park()
	}
}

func (g *gate) release(threads ...*weft.Thread) {
	g.open.Store(true)
	for _, th := range threads {
		th.Unpark()
	}
}

// oneCarrier isolates a test of the order in which a carrier runs threads.
func oneCarrier(t *testing.T) bool {
	testkit.NeedAssembly(t)
	return testkit.Isolated(t, "WEFT=carriers=1,timeslice=1h")
}

func TestLifeCycle(t *testing.T) {
	for name, b := range map[string]weft.Builder{"virtual": weft.Virtual(), "platform": weft.Platform()} {
		var g gate
		th := b.Unstarted(func() {
			g.wait()
			weft.Sleep(time.Hour)
		})
		if th.State() != weft.StateNew || th.IsAlive() || th.ID() == 0 || th.Name() != "" || th.IsVirtual() != (name == "virtual") {
			t.Errorf("unstarted: %v", th)
		}
		testkit.Panics(t, "not been started", func() { th.Join() })
		th.Start()
		testkit.Panics(t, "started twice", func() { th.Start() })
		awaitState(t, th, weft.StateWaiting)
		if ended, err := th.JoinTimeout(time.Millisecond); ended || err != nil || !th.IsAlive() {
			t.Errorf("%v: ended %v, error %v", th, ended, err)
		}
		g.release(th)
		awaitState(t, th, weft.StateTimedWaiting)
		th.Interrupt()
		<-th.Done()
		<-th.Done()
		if th.State() != weft.StateTerminated || th.IsAlive() {
			t.Errorf("ended: %v", th)
		}
		testkit.Panics(t, "started twice", func() { th.Start() })
	}
}

func TestThreadMisuse(t *testing.T) {
	testkit.Panics(t, "needs a function", func() { weft.Go(nil) })
	testkit.Panics(t, "no Builder", func() { new(weft.Thread).Start() })
	testkit.Panics(t, "platform thread", func() { weft.Platform().Scheduler(goScheduler) })
	testkit.Panics(t, "nil Scheduler", func() { weft.Virtual().Scheduler(nil) })
	testkit.Panics(t, "under the least", func() { weft.Virtual().StackLimit(100) })
	plain := weft.Current()
	join(t, weft.Go(func() {
		testkit.Panics(t, "joined itself", func() { weft.Current().Join() })
		testkit.Panics(t, "plain goroutine", func() { plain.Join() })
	}))
}

func TestIDsAreUnique(t *testing.T) {
	var seen sync.Map
	var spawners []*weft.Thread
	for range 4 {
		spawners = append(spawners, weft.Go(func() {
			for range 1500 {
				for _, th := range []*weft.Thread{weft.Go(func() {}), weft.Virtual().Unstarted(func() {})} {
					if _, again := seen.LoadOrStore(th.ID(), true); again || th.ID() == 0 {
						t.Error("ID", th.ID())
					}
				}
			}
		}))
	}
	join(t, spawners...)
}

func TestPlainGoroutinesHaveTheirOwnIdentity(t *testing.T) {
	seen := map[*weft.Thread]bool{weft.Current(): true}
	for range 100 { // the runtime reuses the same few goroutine structs
		var wg sync.WaitGroup
		wg.Go(func() {
			me := weft.Current()
			if seen[me] || me != weft.Current() || me.IsVirtual() || me.IsInterrupted() {
				t.Error("wrong identity", me)
			}
			seen[me] = true
			me.Interrupt()
		})
		wg.Wait()
	}
}

func TestThreadsDoNotKeepTheProcessRunning(t *testing.T) {
	if testkit.Isolated(t) {
		awaitState(t, weft.Go(new(gate).wait), weft.StateWaiting)
		awaitState(t, weft.Platform().Start(new(gate).wait), weft.StateWaiting)
	}
}

func TestNames(t *testing.T) {
	b := weft.Virtual().Numbered("w-", 5)
	names := []string{b.Unstarted(func() {}).Name()}
	factory := b.Factory()
	names = append(names, b.Unstarted(func() {}).Name(), factory(func() {}).Name(), b.Name("fixed").Unstarted(func() {}).Name())
	if want := []string{"w-5", "w-6", "w-6", "fixed"}; !slices.Equal(names, want) {
		t.Error(names)
	}
	var wg sync.WaitGroup
	for range 100 {
		wg.Go(func() { factory(func() {}) })
	}
	wg.Wait()
	if name := factory(func() {}).Name(); name != "w-107" {
		t.Error(name)
	}
}

func TestString(t *testing.T) {
	var mounted string
	th := weft.Virtual().Unstarted(func() { mounted = weft.Current().String() })
	named := weft.Virtual().Name("n").Start(new(gate).wait)
	awaitState(t, named, weft.StateWaiting)
	before := th.String()
	th.Start()
	join(t, th)
	got := strings.Join([]string{before, th.String(), named.String()}, " ")
	if want := fmt.Sprintf("VirtualThread[#%d]/new VirtualThread[#%[1]d]/terminated VirtualThread[#%d,n]/waiting", th.ID(), named.ID()); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if !regexp.MustCompile(`^VirtualThread\[#\d+\]/runnable@(worker-\d+|goroutine)$`).MatchString(mounted) {
		t.Error(mounted)
	}
}

func TestStringNamesTheCarrier(t *testing.T) {
	if oneCarrier(t) {
		join(t, weft.Go(func() {
			queued := weft.Go(func() {})
			if me := weft.Current().String(); !strings.HasSuffix(me, "/runnable@worker-1") || !strings.HasSuffix(queued.String(), "/runnable") {
				t.Error(me, queued)
			}
		}))
	}
}

func TestCurrentIsStable(t *testing.T) {
	onEachSort(t, func(t *testing.T, start starter) {
		testkit.BusyCollector(t)
		threads := make([]*weft.Thread, 20)
		saw := make([]*weft.Thread, len(threads))
		for i := range threads {
			threads[i] = start(func() {
				saw[i] = weft.Current()
				for range 10 {
					weft.Yield()
					weft.Sleep(time.Microsecond)
					if weft.Current() != saw[i] {
						t.Error("Current changed")
					}
				}
			})
		}
		join(t, threads...)
		if !slices.Equal(saw, threads) {
			t.Error("Current is not the thread that was started")
		}
	})
}

func TestManyJoinersSeeTheWrites(t *testing.T) {
	onEachSort(t, func(t *testing.T, start starter) {
		var g gate
		written := 0
		target := start(func() { g.wait(); written = 1 })
		var joiners []*weft.Thread
		for i := range 20 {
			joiners = append(joiners, start(func() {
				if i%2 == 0 {
					target.JoinTimeout(time.Microsecond)
				}
				if err := target.Join(); err != nil || written != 1 {
					t.Error(err, written)
				}
			}))
		}
		for _, j := range joiners {
			awaitState(t, j, weft.StateWaiting)
			j.Unpark()
		}
		g.release(target)
		join(t, joiners...)
	})
}

func TestGoexitEndsTheThread(t *testing.T) {
	onEachSort(t, func(t *testing.T, start starter) {
		deferred := 0
		for range 20 {
			join(t, start(func() {
				defer func() { weft.Yield(); weft.Sleep(time.Microsecond); deferred++ }()
				runtime.Goexit()
			}))
		}
		if deferred != 20 {
			t.Error(deferred)
		}
	})
}

func TestPanicHandlers(t *testing.T) {
	thrown := errors.New("thrown")
	var handledBy []string
	handler := func(name string) weft.PanicHandler {
		return func(th *weft.Thread, err *weft.PanicError) {
			weft.Sleep(time.Microsecond)
			if th != weft.Current() || err.Value != thrown || !strings.Contains(string(err.Stack), "TestPanicHandlers") {
				t.Errorf("%v, on %v: %v\n%s", th, weft.Current(), err, err.Stack)
			}
			handledBy = append(handledBy, name)
		}
	}
	weft.SetPanicHandler(handler("process"))
	defer weft.SetPanicHandler(nil)
	for _, b := range []weft.Builder{weft.Virtual(), weft.Platform().OnPanic(handler("own")), weft.Virtual().Scheduler(goScheduler)} {
		err := b.Start(func() { panic(thrown) }).Join()
		if _, ok := errors.AsType[*weft.PanicError](err); !ok || !errors.Is(err, thrown) {
			t.Error(err)
		}
	}
	if !slices.Equal(handledBy, []string{"process", "own", "process"}) {
		t.Error(handledBy)
	}
}

func faultyFunction() { panic("unhandled") }

func TestUnhandledPanicCrashes(t *testing.T) {
	for name, b := range map[string]weft.Builder{
		"virtual":  weft.Virtual(),
		"platform": weft.Platform(),
		"custom":   weft.Virtual().Scheduler(goScheduler),
		"handler":  weft.Virtual().OnPanic(func(*weft.Thread, *weft.PanicError) { faultyFunction() }),
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Crashes(t, nil, func() { b.Name("culprit").Start(faultyFunction).Join() }, "culprit", "panic: unhandled", "faultyFunction")
		})
	}
}

func TestPanicAsAThreadEndsCrashes(t *testing.T) {
	testkit.Crashes(t, nil, func() {
		weft.Observe(func(weft.Event) { panic("in an observer") }, weft.EventThreadEnd)
		join(t, weft.Go(func() {}))
	}, "panic: in an observer")
}

func TestStackLimit(t *testing.T) {
	const limit = 64 << 10
	limited := weft.Virtual().StackLimit(limit)
	use := func(bytes int) func() {
		return func() { measure.Descend(bytes/measure.FrameBytes, weft.Yield) }
	}
	t.Run("within", func(t *testing.T) {
		for range 30 { // the limit must not stay behind on the host
			join(t, limited.Start(use(limit/3)))
			join(t, weft.Go(use(4*limit)))
		}
	})
	t.Run("beyond", func(t *testing.T) {
		testkit.Crashes(t, nil, func() { limited.Start(use(4 * limit)).Join() }, "stack overflow")
	})
}

func TestAfterFunc(t *testing.T) {
	const delay = 2 * time.Millisecond
	began := weft.Now()
	rang := make(chan bool)
	stopped := weft.AfterFunc(time.Hour, func() { t.Error("a stopped timer rang") })
	timer := weft.AfterFunc(delay, func() { rang <- weft.Current().IsVirtual() && weft.Now().Sub(began) >= delay })
	if !<-rang {
		t.Error("it rang early, or not on a virtual thread")
	}
	if timer.Stop() || !stopped.Stop() || stopped.Stop() {
		t.Error("Stop misreported")
	}
}

func TestStartAndEndEvents(t *testing.T) {
	var kinds []weft.EventKind
	stop := weft.Observe(func(e weft.Event) {
		if e.Name == "observed" {
			kinds = append(kinds, e.Kind)
		}
	}, weft.EventThreadStart, weft.EventThreadEnd)
	join(t, weft.Virtual().Name("observed").Start(func() {}))
	stop()
	join(t, weft.Virtual().Name("observed").Start(func() {}))
	if !slices.Equal(kinds, []weft.EventKind{weft.EventThreadStart, weft.EventThreadEnd}) {
		t.Error(kinds)
	}
}
