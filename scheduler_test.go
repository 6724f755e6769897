package weft_test

import (
	"errors"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit"
)

// A manualScheduler holds what it is handed until the test runs it.
type manualScheduler struct {
	handed []weft.Runnable
	refuse error
}

func (s *manualScheduler) Execute(r weft.Runnable) error {
	if s.refuse == nil {
		s.handed = append(s.handed, r)
	}
	return s.refuse
}

var inlineScheduler = weft.SchedulerFunc(func(r weft.Runnable) error {
	r.Run()
	return nil
})

func TestSchedulerIsHandedEachResumption(t *testing.T) {
	var s manualScheduler
	steps := 0
	th := weft.Virtual().Scheduler(&s).Start(func() {
		steps++
		weft.Yield()
		steps++
		weft.Park()
		steps++
	})
	expect := func(wantSteps, wantHanded int) {
		t.Helper()
		if steps != wantSteps || len(s.handed) != wantHanded {
			t.Fatalf("%d steps and %d tasks, want %d and %d", steps, len(s.handed), wantSteps, wantHanded)
		}
	}
	expect(0, 1)
	task := s.handed[0]
	task.Run()
	expect(1, 2)
	s.handed[1].Run()
	task.Run() // parked
	expect(2, 2)
	th.Unpark()
	s.handed[2].Run()
	task.Run() // finished
	expect(3, 3)
	if task.Thread() != th || th.IsAlive() {
		t.Error(task.Thread(), th)
	}
}

func TestRunningTaskIgnoresASecondRun(t *testing.T) {
	var s manualScheduler
	entries := 0
	weft.Virtual().Scheduler(&s).Start(func() {
		entries++
		again := make(chan bool)
		go func() { s.handed[0].Run(); close(again) }()
		<-again
	})
	if s.handed[0].Run(); entries != 1 {
		t.Error(entries)
	}
}

func TestInlineScheduler(t *testing.T) {
	inline := weft.Virtual().Scheduler(inlineScheduler)
	const yields = 2000
	steps := 0
	th := inline.Start(func() {
		for range yields {
			weft.Yield()
			steps++
		}
		weft.Park()
		steps++
	})
	join(t, weft.Go(func() { th.Unpark() }), th)
	if steps != yields+1 {
		t.Error(steps)
	}
}

func TestYieldsOnAnInlineSchedulerDoNotNest(t *testing.T) {
	deepest := 0
	weft.Virtual().Scheduler(weft.SchedulerFunc(func(r weft.Runnable) error {
		deepest = max(deepest, runtime.Callers(0, make([]uintptr, 200)))
		r.Run()
		return nil
	})).Start(func() {
		for range 100 {
			weft.Yield()
		}
	})
	if deepest > 50 {
		t.Error(deepest, "frames")
	}
}

func TestGoexitSparesTheScheduler(t *testing.T) {
	survived := make(chan bool)
	go func() {
		defer close(survived)
		weft.Virtual().Scheduler(inlineScheduler).Start(runtime.Goexit)
		survived <- true
	}()
	if !<-survived {
		t.Error("the caller of Run exited")
	}
}

func TestThreadMayWaitInExecuteAsItEnds(t *testing.T) {
	b := weft.Virtual().Scheduler(weft.SchedulerFunc(func(r weft.Runnable) error {
		weft.Yield()
		return goScheduler(r)
	}))
	release := make(chan int)
	ending := b.Start(func() { <-release })
	joiner := b.Start(func() { ending.Join() })
	awaitState(t, joiner, weft.StateWaiting)
	close(release)
	join(t, joiner)
}

func TestBlockedInlineThreadStrandsNoTimer(t *testing.T) {
	if !testkit.Isolated(t, "GOMAXPROCS=1") { // so that they share a wheel
		return
	}
	inline := weft.Virtual().Scheduler(inlineScheduler)
	at, forever := time.Now().Add(20*time.Millisecond), make(chan int)
	defer close(forever)
	var sleepers []*weft.Thread
	for i := range 200 {
		sleepers = append(sleepers, weft.Go(func() { weft.Sleep(time.Until(at)) }))
		if runtime.Gosched(); i%20 == 0 {
			go inline.Start(func() {
				weft.AfterFunc(time.Until(at), func() { <-forever })
				weft.Sleep(time.Until(at))
				<-forever
			})
		}
	}
	join(t, sleepers...)
}

func TestRunOnAVirtualThreadPanics(t *testing.T) {
	var s manualScheduler
	th := weft.Virtual().Scheduler(&s).Start(func() {})
	join(t, weft.Go(func() { testkit.Panics(t, "on a virtual thread", s.handed[0].Run) }))
	s.handed[0].Run()
	join(t, th)
}

func TestSchedulerIsInherited(t *testing.T) {
	var handed atomic.Int32
	counting := weft.SchedulerFunc(func(r weft.Runnable) error {
		if r.Thread().Name() != "parent" {
			handed.Add(1)
		}
		return goScheduler(r)
	})
	join(t, weft.Virtual().Name("parent").Scheduler(counting).Start(func() {
		join(t, weft.Go(func() {}), weft.Virtual().Start(func() {}))
		join(t, weft.Virtual().Scheduler(weft.DefaultScheduler()).Start(func() {}), weft.Platform().Start(func() {}))
	}))
	if n := handed.Load(); n != 2 {
		t.Error(n, "threads inherited the scheduler")
	}
}

func TestRefusal(t *testing.T) {
	full := errors.New("full")
	events := 0
	defer weft.Observe(func(e weft.Event) {
		if e.Err == full {
			events++
		}
	}, weft.EventSubmitFailed)()

	s := manualScheduler{refuse: full}
	b := weft.Virtual().Scheduler(&s)
	th := b.Unstarted(func() { t.Error("a refused thread ran") })
	if err := th.Start(); err != full || th.State() != weft.StateTerminated || th.Join() != full {
		t.Error(err, th)
	}

	s.refuse = nil
	th = b.Start(weft.Park)
	s.handed[0].Run()
	s.refuse = full
	if err := th.Unpark(); err != full || th.State() != weft.StateWaiting {
		t.Error(err, th)
	}
	s.refuse = nil
	th.Unpark()
	s.handed[1].Run()
	if join(t, th); events != 2 {
		t.Error(events, "events")
	}
}
