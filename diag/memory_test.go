package diag_test

import (
	"cmp"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/coro"
	"github.com/weft/weft/diag"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/stack"
)

// idleUnder idles under about that many KiB of stack.
//
//go:noinline
func idleUnder(kib int) byte {
	var filler [1000]byte
	if kib == 0 {
		idle()
	} else {
		filler[kib] = idleUnder(kib - 1)
	}
	return filler[kib/2]
}

func crowd(t *testing.T, n, kib int) (threads []*weft.Thread) {
	for range n {
		threads = append(threads, start(t, "", func() { idleUnder(kib) }))
	}
	parked(t, threads...)
	return threads
}

// withSweeperHeld runs fn in a process of its own, in which only switches freeze stacks.
func withSweeperHeld(t *testing.T, settings string, fn func()) {
	testkit.NeedAssembly(t)
	if !testkit.Isolated(t, "WEFT=carriers=1,timeslice=1h,"+settings) {
		return
	}
	weft.Go(func() {}).Join() // a first use needs the sweeper's lock
	held, release := make(chan struct{}), make(chan struct{})
	defer close(release)
	stack.AfterSweeps(sync.OnceFunc(func() {
		close(held)
		<-release
	}))
	go stack.Compact()
	<-held
	fn()
}

func TestWhatASwitchFreezes(t *testing.T) {
	// Each processor that the carrier visits has a nursery to fill.
	n := 300 * (runtime.GOMAXPROCS(0) + 1)
	for _, c := range []struct {
		name, settings string
		kib            int
		freezes        bool
	}{
		{"throughput, shallow", "", 4, true},
		{"throughput, deep", "", 20, false},
		{"pausetime", "stackmode=pausetime", 0, false},
		{"deterministic, within the bound", "stackmode=deterministic", 0, true},
		{"deterministic, past it", "stackmode=deterministic", 4, false},
		{"deterministic, past it and the budget", "stackmode=deterministic,stackbudget=64KiB", 4, false},
		{"pausetime, past the budget", "stackmode=pausetime,stackbudget=64KiB", 20, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			withSweeperHeld(t, c.settings, func() {
				crowd(t, n, c.kib)
				if got := stack.CurrentUsage().Freezes; got > 0 != c.freezes {
					t.Errorf("%d freezes", got)
				}
			})
		})
	}
}

func TestBusyStacksStayResidentUpToTheLimit(t *testing.T) {
	n := testkit.Scale(20000, 2000)
	for settings, freezes := range map[string]bool{"": false, "residentstacks=1000": true} {
		t.Run(cmp.Or(settings, "default"), func(t *testing.T) {
			withSweeperHeld(t, settings, func() {
				scope := coro.NewScope("busy")
				var all []*coro.Continuation
				for range n {
					all = append(all, coro.New(scope, func() {
						for {
							coro.Yield(scope)
						}
					}))
				}
				var before int64
				for range 8 {
					before = stack.CurrentUsage().Freezes
					for _, c := range all {
						c.Run()
					}
				}
				if got := stack.CurrentUsage().Freezes - before; got > int64(n/10) != freezes {
					t.Errorf("%d freezes in the last round", got)
				}
			})
		})
	}
}

func TestCompactObeysTheMode(t *testing.T) {
	testkit.NeedAssembly(t)
	set(t, "stackmode", "deterministic")
	shallow, deep := crowd(t, 1, 0)[0], crowd(t, 100, 30)[0]
	diag.Compact()
	if d := diag.Snapshot(); d.Thread(shallow.ID()).Place != diag.Frozen || d.Thread(deep.ID()).Place != diag.Resident {
		t.Errorf("deterministic:\n%s", d)
	}
	before := diag.Compact().After
	set(t, "stackmode", "throughput")
	if after := diag.Compact().After; before.ResidentBytes < 100*30<<10 || after.ResidentBytes > before.ResidentBytes/4 || after.FrozenBytes <= before.FrozenBytes {
		t.Errorf("from %+v to %+v", before, after)
	}
}

// In this mode threads that keep running would all stay resident, but for the budget.
func TestBudgetBoundsBusyStacks(t *testing.T) {
	testkit.NeedAssembly(t)
	if testing.Short() {
		t.Skip("waits for the sweeper")
	}
	if !testkit.Isolated(t, "WEFT=carriers=1,stackmode=pausetime", "GOMAXPROCS=2") {
		return
	}
	threads := crowd(t, 3000, 6)
	testkit.During(t, func() {
		for _, th := range threads {
			th.Unpark()
		}
		time.Sleep(time.Millisecond)
	})
	const budget = 8 << 20
	testkit.Eventually(t, "the stacks outgrow the budget", func() bool { return stack.CurrentUsage().ResidentBytes > 2*budget })
	check(t, diag.Set("stackbudget=8MiB"))
	testkit.Eventually(t, "they stay near it while all run several times", func() bool {
		for until := stack.CurrentUsage().Thaws + 10*int64(len(threads)); ; time.Sleep(time.Millisecond) {
			if u := stack.CurrentUsage(); u.ResidentBytes > 2*budget || u.Thaws > until {
				return u.ResidentBytes <= 2*budget
			}
		}
	})
}

func TestCrashMentionsFrozenThreads(t *testing.T) {
	testkit.NeedAssembly(t)
	freeze := func(t *testing.T) {
		crowd(t, 26, 0)
		stack.Compact()
	}
	t.Run("in a thread", func(t *testing.T) {
		testkit.Crashes(t, nil, func() {
			freeze(t)
			weft.Go(func() { panic("boom") }).Join()
		}, "boom", "26 threads are frozen", "26 of github.com/weft/weft/diag_test.crowd")
	})
	t.Run("elsewhere", func(t *testing.T) {
		testkit.Crashes(t, []string{"GOTRACEBACK=all"}, func() {
			freeze(t)
			testkit.Eventually(t, "the notice is up", func() bool {
				text := make([]byte, 1<<20)
				return strings.Contains(string(text[:runtime.Stack(text, true)]), "NotListedHere(0x1a")
			})
			panic("boom")
		}, "boom", "frozenThreadsAreNotListedHere(0x1a")
	})
}
