package wsync_test

import (
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"weak"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/locks"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/wsync"
)

func TestDoExitsOnPanic(t *testing.T) {
	var m wsync.Monitor
	testkit.Panics(t, "boom", func() { m.Do(func() { m.Do(func() { panic("boom") }) }) })
	run(t, func() { equal(t, "TryEnter", m.TryEnter(), true) })
}

func TestMonitorsFreeTheCarrier(t *testing.T) {
	testkit.NeedAssembly(t)
	if !testkit.Isolated(t, "WEFT=carriers=1,timeslice=1h") {
		return
	}
	var m wsync.Monitor
	var group wsync.WaitGroup
	turn := 0
	for i := 99; i >= 0; i-- {
		group.Go(func() {
			m.Do(func() {
				weft.Sleep(time.Microsecond)
				for turn != i {
					m.Wait()
				}
				turn++
				m.NotifyAll()
			})
		})
	}
	group.Wait()
	equal(t, "turns", turn, 100)
	// Go's runtime may itself block a thread now and then.
	equal(t, "hand-overs are rare", weft.SchedulerStats().HandOvers < 50, true)
}

func TestWaitGivesUpAndRegainsEveryHold(t *testing.T) {
	for _, ending := range []error{nil, weft.ErrInterrupted, weft.ErrTimeout} {
		var m, other wsync.Monitor
		limit := time.Hour
		if ending == weft.ErrTimeout {
			limit = time.Millisecond
		}
		inside := make(chan struct{})
		waiter := start(func() {
			use(&m, 1000) // so that the holds are lazy
			other.Enter()
			m.Enter()
			m.Enter()
			close(inside)
			is(t, m.WaitTimeout(limit), ending)
			equal(t, "holds", m.HoldCount(), 2)
			m.Exit()
			m.Exit()
		})
		<-inside
		m.Do(func() {
			equal(t, "another monitor is given up too", other.TryEnter(), false)
			switch ending {
			case nil:
				m.Notify()
			case weft.ErrInterrupted:
				waiter.Interrupt()
				awaitState(t, waiter, weft.StateBlocked)
			}
		})
		join(t, waiter)
	}
}

// waitOn starts a thread that waits on m, and expects that to end in want.
func waitOn(t *testing.T, m *wsync.Monitor, want error, wantFlag bool) runner {
	t.Helper()
	r := start(func() {
		m.Do(func() { is(t, m.Wait(), want) })
		equal(t, "the flag", weft.Interrupted(), wantFlag)
	})
	awaitState(t, r, weft.StateWaiting)
	return r
}

func TestNotifyPicksOneWhoThenShowsAsBlocked(t *testing.T) {
	var m wsync.Monitor
	m.Do(m.Notify) // forgotten
	a, b, c := waitOn(t, &m, nil, false), waitOn(t, &m, nil, false), waitOn(t, &m, nil, false)
	if _, isLock := resource(a).(locks.Lock); isLock || resource(a).Holder() != nil || !strings.Contains(resource(a).String(), "notify") {
		t.Errorf("it waits for %v", resource(a))
	}
	m.Do(func() {
		m.Notify()
		equal(t, "the first", a.State(), weft.StateBlocked)
		equal(t, "whom it waits for", resource(a).Holder(), thread.Current())
	})
	join(t, a)
	equal(t, "the others", [2]weft.State{b.State(), c.State()}, [2]weft.State{weft.StateWaiting, weft.StateWaiting})
	m.Do(m.NotifyAll)
	join(t, b, c)
}

func TestTheFirstOfNotifyAndInterruptWins(t *testing.T) {
	var m wsync.Monitor
	for range testkit.Scale(100, 10) {
		notified := waitOn(t, &m, nil, true)
		m.Do(func() {
			m.Notify()
			notified.Interrupt()
		})
		join(t, notified)

		interrupted, behind := waitOn(t, &m, weft.ErrInterrupted, false), waitOn(t, &m, nil, false)
		m.Do(func() {
			interrupted.Interrupt()
			m.Notify()
		})
		join(t, interrupted, behind)
	}
}

func TestAnEarlierWaitDoesNotEndALaterOne(t *testing.T) {
	var m wsync.Monitor
	const limit = 5 * time.Millisecond
	run(t, func() {
		m.Do(func() {
			weft.Go(func() { m.Do(m.Notify) })
			first := m.WaitTimeout(limit)
			began := time.Now()
			if second := m.WaitTimeout(2 * limit); first == nil {
				is(t, second, weft.ErrTimeout)
				equal(t, "it lasted", time.Since(began) >= 2*limit, true)
			}
		})
	})
}

// The waiter's release runs the notifier inline, before the waiter has parked.
func TestANotifyJustAfterTheRelease(t *testing.T) {
	var m wsync.Monitor
	run(t, func() {
		m.Do(func() {
			inline.Start(func() { m.Do(m.Notify) })
			is(t, m.Wait(), nil)
		})
	})
}

// Each notify is for one ticket, so one that is swallowed leaves a ticket with a
// waiter asleep beside it.
func TestNoNotifyIsSwallowed(t *testing.T) {
	inBothWeathers(t, func(t *testing.T, interrupts bool) {
		var m wsync.Monitor
		tickets, waiting, picked := 0, 0, 0
		storm(t, 16, interrupts, func(w worker) {
			for range rounds() {
				m.Do(func() {
					if w.id%2 == 0 {
						tickets++
						m.Notify()
						return
					}
					waiting++
					for tickets == 0 {
						var err error
						if w.IntN(2) == 0 {
							err = m.Wait()
						} else {
							err = m.WaitTimeout(w.moment())
						}
						if err == nil {
							picked++
						}
					}
					tickets--
					waiting--
				})
				w.dawdle()
			}
		})
		equal(t, "what is left", tickets+waiting, 0)
		equal(t, "no more are picked than notified", picked <= 8*rounds(), true)
	})
}

func TestSignalPicksTheLongestWaiterOfItsCondition(t *testing.T) {
	var m wsync.ReentrantMutex
	even, odd := m.NewCondition(), m.NewCondition()
	var order []int
	var waiters []runner
	for i := range 6 {
		waiters = append(waiters, blocked(t, func() {
			m.Lock()
			defer m.Unlock()
			[]*wsync.Condition{even, odd}[i%2].AwaitUninterruptibly()
			order = append(order, i)
		}))
	}
	waiters[1].Interrupt()
	m.Lock()
	odd.Signal()
	even.SignalAll()
	odd.Signal()
	odd.Signal()
	equal(t, "a signalled waiter", waiters[0].State(), weft.StateWaiting)
	m.Unlock()
	join(t, waiters...)
	if want := []int{1, 0, 2, 4, 3, 5}; !slices.Equal(order, want) {
		t.Errorf("got %v, want %v", order, want)
	}
}

func use(m *wsync.Monitor, times int) {
	for range times {
		m.Do(func() {})
	}
}

func TestAMonitorChangesKind(t *testing.T) {
	var m wsync.Monitor
	kind := func(want string) {
		t.Helper()
		equal(t, "kind", m.Stats().Kind.String(), want)
	}
	m.Enter()
	kind("thin")
	m.Do(func() { kind("recursive") })
	visitor := blocked(t, func() { use(&m, 1) })
	kind("fat")
	m.Exit()
	join(t, visitor)
	equal(t, "stats", m.Stats(), wsync.LockStats{Kind: wsync.Fat, Contended: 1, Queued: 1})

	for range 200 {
		run(t, func() { use(&m, 1) })
	}
	kind("thin")
	use(&m, 300)
	kind("lazy")
	testkit.Panics(t, "does not hold", m.Exit)
	m.Do(func() {
		m.Do(func() { equal(t, "holds", m.HoldCount(), 2) })
		kind("lazy")
	})
	run(t, func() { equal(t, "TryEnter of an idle reservation", m.TryEnter(), true); m.Exit() })
	equal(t, "stats", m.Stats(), wsync.LockStats{Kind: wsync.Thin, Contended: 1, Queued: 1, Deflations: 1, Revocations: 1})

	use(&m, 2000)
	kind("lazy")
	m.Enter()
	visitor = blocked(t, func() { use(&m, 1) })
	equal(t, "the holder under a reservation", resource(visitor).Holder(), thread.Current())
	m.Do(func() {}) // though it is revoked
	m.Exit()
	join(t, visitor)

	for range 20 { // the same streaks no longer earn one
		run(t, func() { use(&m, 2000) })
	}
	equal(t, "revocations", m.Stats().Revocations, 2)
}

// The visitor arrives while the owner is going in and out with no atomic operation.
func TestRevocationExcludesTheOwner(t *testing.T) {
	type trial struct {
		wsync.Monitor
		count, owned int
		visited      bool
	}
	trials := make([]trial, testkit.Scale(2000, 50))
	owner := start(func() {
		for i := range trials {
			for tr, visited := &trials[i], false; !visited; {
				tr.Enter()
				tr.count++
				visited = tr.visited
				tr.Exit()
				if tr.owned++; tr.owned%4096 == 0 {
					runtime.Gosched()
				}
			}
		}
	})
	const pause = 20
	began := time.Now()
	for i := range trials {
		tr := &trials[i]
		for tr.Stats().Kind != wsync.Lazy && time.Since(began) < time.Second { // then the rest go untested
			runtime.Gosched()
		}
		tr.Do(func() {
			before := tr.count
			for range pause {
				tr.HoldCount() // takes a little time
			}
			equal(t, "the count during a visit", tr.count, before)
			tr.visited = true
		})
	}
	join(t, owner)
	for i := range trials {
		equal(t, "count", trials[i].count, trials[i].owned)
	}
}

func TestHeldMonitorsAreListedAndNotKeptAlive(t *testing.T) {
	locks.Listing.Store(true)
	defer locks.Listing.Store(false)
	held := func() (n int) {
		for _, holder := range locks.Held() {
			if holder == thread.Current() {
				n++
			}
		}
		return n
	}
	monitors := make([]wsync.Monitor, 100)
	use(&monitors[0], 1000)
	equal(t, "held under an idle reservation", held(), 0)
	for i := range monitors {
		monitors[i].Enter()
	}
	equal(t, "held", held(), len(monitors))
	ref := weak.Make(&monitors[0])
	testkit.Eventually(t, "they are collected", func() bool {
		runtime.GC()
		return ref.Value() == nil
	})
	equal(t, "held afterwards", held(), 0)
}
