package weft_test

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"runtime/pprof"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/weft/weft"
	"github.com/weft/weft/bench/measure"
	"github.com/weft/weft/coro"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/stack"
)

func TestEngineSaysWhichAndWhy(t *testing.T) {
	e := weft.Engine()
	t.Log(e)
	if e.Name == "portable" && (e.Reason == "" || e.Locked) || e.Name == "asm" && e.Locked != (e.Reason == "") {
		t.Errorf("%+v", e)
	}
}

func TestConfigure(t *testing.T) {
	if !testkit.Isolated(t, "WEFT= Carriers = 3 ") {
		return
	}
	if err := weft.Configure(weft.Config{Carriers: -1}); err == nil || !strings.Contains(err.Error(), "carriers") {
		t.Error(err)
	}
	if err := weft.Configure(weft.Config{Carriers: 5, Lock: "off"}); err != nil {
		t.Error(err)
	}
	if e := weft.Engine(); e.Locked || e.Name == "asm" && weft.SchedulerStats().Parallelism != 3 {
		t.Error(e, weft.SchedulerStats())
	}
	if err := weft.Configure(weft.Config{}); err == nil {
		t.Error("a late Configure succeeded")
	}
}

func TestWrongSettingIsNamed(t *testing.T) {
	testkit.Crashes(t, []string{"WEFT=carrier=2"}, func() { weft.Go(func() {}) }, `no setting "carrier"`, "carriers")
}

func TestImportingChangesNothing(t *testing.T) {
	if !testkit.Isolated(t, "WEFT=nonsense") {
		return
	}
	var dump strings.Builder
	pprof.Lookup("goroutine").WriteTo(&dump, 2)
	if strings.Contains(dump.String(), "weft/") {
		t.Error(dump.String())
	}
}

func TestCarriersAreLocked(t *testing.T) {
	if !oneCarrier(t) {
		return
	}
	join(t, weft.Go(func() {
		header, _, _ := strings.Cut(string(debug.Stack()), "\n")
		if !weft.Engine().Locked || !strings.Contains(header, "locked to thread") {
			t.Error(weft.Engine(), header)
		}
	}))
}

func TestCarriersFollowGOMAXPROCS(t *testing.T) {
	testkit.NeedAssembly(t)
	if !testkit.Isolated(t, "WEFT=carriers=0,timeslice=1h") {
		return
	}
	if s := weft.SchedulerStats(); s.Carriers != 0 {
		t.Errorf("before any thread: %+v", s)
	}
	var stop atomic.Bool
	var threads []*weft.Thread
	var lastOn [40]atomic.Value
	for i := range lastOn {
		threads = append(threads, weft.Go(func() {
			for !stop.Load() {
				_, carrier, _ := strings.Cut(weft.Current().String(), "@")
				lastOn[i].Store(carrier)
				weft.Yield()
			}
		}))
	}
	for _, n := range []int{3, 1, 2} {
		runtime.GOMAXPROCS(n)
		testkit.Eventually(t, "there is a busy carrier for each processor", func() bool {
			carriers := map[any]bool{}
			for i := range lastOn {
				carriers[lastOn[i].Load()] = true
			}
			return len(carriers) == n && weft.SchedulerStats().Parallelism == n
		})
	}
	stop.Store(true)
	join(t, threads...)
}

// Parked threads need no goroutine, and so nothing is left that could use CPU.
func TestIdleProcessRetiresEverything(t *testing.T) {
	testkit.NeedAssembly(t)
	if !testkit.Isolated(t) {
		return
	}
	t.Parallel()
	before := runtime.NumGoroutine()
	var g gate
	var threads []*weft.Thread
	for range 1000 {
		threads = append(threads, weft.Go(g.wait))
	}
	testkit.Eventually(t, "all of weft's goroutines end", func() bool {
		return weft.SchedulerStats().Carriers == 0 && runtime.NumGoroutine() <= before
	})
	made := []metrics.Sample{{Name: "/sched/goroutines-created:goroutines"}}
	testkit.Eventually(t, "no timer of weft's fires", func() bool {
		metrics.Read(made)
		earlier := made[0].Value.Uint64()
		time.Sleep(600 * time.Millisecond)
		metrics.Read(made)
		return made[0].Value.Uint64() == earlier
	})
	g.release(threads...)
	join(t, threads...)
}

func memory() (m runtime.MemStats) {
	runtime.GC()
	runtime.ReadMemStats(&m)
	return m
}

func TestParkedThreadsAreSmall(t *testing.T) {
	testkit.NeedAssembly(t)
	if testing.CoverMode() != "" || !testkit.Isolated(t, "GOMAXPROCS=2", "WEFT=timeslice=1h") {
		return
	}
	threads := make([]*weft.Thread, 50_000)
	before := memory()
	for i := range threads {
		threads[i] = weft.Go(weft.Park)
	}
	for _, th := range threads {
		awaitState(t, th, weft.StateWaiting)
	}
	after := memory()
	each := (after.HeapAlloc + after.StackInuse - before.HeapAlloc - before.StackInuse) / uint64(len(threads))
	if t.Log(each, "bytes a thread"); each > 450 {
		t.Error("too many")
	}
	runtime.KeepAlive(threads)
}

func TestEndedThreadLetsGoOfItsFunction(t *testing.T) {
	payload := new([1024]byte)
	held := weak.Make(payload)
	th := weft.Go(func(p *[1024]byte) func() { return func() { weft.Yield(); p[0]++ } }(payload))
	join(t, th)
	testkit.Eventually(t, "the closure is collected", func() bool { runtime.GC(); return held.Value() == nil })
	runtime.KeepAlive(th)
}

func TestOrdinaryStacksStillShrink(t *testing.T) {
	if !testkit.Isolated(t) {
		return
	}
	join(t, weft.Go(func() {}))
	n := testkit.Scale(2000, 200)
	work := make(chan int)
	var deep, ended sync.WaitGroup
	deep.Add(n)
	for range n {
		ended.Go(func() {
			measure.Descend(100<<10/measure.FrameBytes, func() {})
			deep.Done()
			var v int // the channel points at it while the stack moves
			if v = <-work; v != 7 {
				t.Error(v)
			}
		})
	}
	deep.Wait()
	testkit.Eventually(t, "the stacks shrink", func() bool { return memory().StackInuse < uint64(n)*8<<10+1<<20 })
	for range n {
		work <- 7
	}
	ended.Wait()
}

func TestLabelsFollowTheThread(t *testing.T) {
	labelled := func(function string) (n int) {
		var dump strings.Builder
		pprof.Lookup("goroutine").WriteTo(&dump, 1)
		for record := range strings.SplitSeq(dump.String(), "\n\n") {
			if strings.Contains(record, "pprof.writeGoroutine") && strings.Contains(record, `"owner":"`+function+`"`) {
				n++
			}
		}
		return n
	}
	var g gate
	var inherited *weft.Thread
	pprof.Do(t.Context(), pprof.Labels("owner", "creator"), func(context.Context) {
		inherited = weft.Go(func() {
			if g.wait(); labelled("creator") != 1 {
				t.Error("the creator's label is lost")
			}
		})
	})
	awaitState(t, inherited, weft.StateWaiting)
	stack.Compact()
	join(t, weft.Go(func() {
		if labelled("creator") != 0 {
			t.Error("a label stayed on a host")
		}
	}))
	g.release(inherited)
	join(t, inherited)
}

func TestPanicOnFaultFollowsTheContinuation(t *testing.T) {
	scope := coro.NewScope("fault")
	c := coro.New(scope, func() {
		debug.SetPanicOnFault(true)
		coro.Yield(scope)
		if !debug.SetPanicOnFault(true) {
			t.Error("the setting is lost")
		}
	})
	c.Run()
	c.Freeze()
	coro.New(scope, func() {
		if debug.SetPanicOnFault(false) {
			t.Error("the setting stayed on a host")
		}
	}).Run()
	c.Run()
}

func TestSynctest(t *testing.T) {
	var g gate
	outside := weft.Go(g.wait)
	awaitState(t, outside, weft.StateWaiting)
	synctest.Test(t, func(t *testing.T) {
		began := weft.Now()
		scope := coro.NewScope("bubble")
		var rang atomic.Bool
		weft.AfterFunc(time.Minute, func() { rang.Store(true) })
		th := weft.Go(func() {
			c := coro.New(scope, func() {
				weft.Sleep(time.Hour)
				coro.Yield(scope)
				time.Sleep(time.Hour)
			})
			c.Run()
			weft.Park()
			c.Run()
		})
		if synctest.Wait(); th.State() != weft.StateTimedWaiting {
			t.Error(th)
		}
		th.Unpark()
		if err := th.Join(); err != nil || time.Since(began) != 2*time.Hour || !rang.Load() {
			t.Error(err, time.Since(began), rang.Load())
		}
		if testkit.Assembly() {
			g.release(outside)
		}
	})
	g.release(outside)
	join(t, outside)
}

func TestFatalOnAThread(t *testing.T) {
	testkit.Crashes(t, nil, func() {
		weft.Go(func() { fail(t) }).Join()
		os.Stdout.WriteString("joined\n")
	}, "as it should", "joined", "--- FAIL")
}

func fail(t *testing.T) { t.Fatal("as it should") }
