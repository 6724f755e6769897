package wsync_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weft/weft"
	cgopin "github.com/weft/weft/cgo_pin"
	"github.com/weft/weft/internal/locks"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/wsync"
)

type tryLocker interface {
	wsync.Locker
	TryLock() bool
}

type monitorLocker struct{ wsync.Monitor }

func (m *monitorLocker) Lock()         { m.Enter() }
func (m *monitorLocker) TryLock() bool { return m.TryEnter() }
func (m *monitorLocker) Unlock()       { m.Exit() }

func onEachLock(t *testing.T, test func(*testing.T, tryLocker)) {
	for name, l := range map[string]tryLocker{
		"Mutex":                 new(wsync.Mutex),
		"RWMutex":               new(wsync.RWMutex),
		"Monitor":               new(monitorLocker),
		"ReentrantMutex":        new(wsync.ReentrantMutex),
		"ReentrantMutex-fair":   &wsync.ReentrantMutex{Fair: true},
		"ReentrantRWMutex":      new(wsync.ReentrantRWMutex),
		"ReentrantRWMutex-fair": &wsync.ReentrantRWMutex{Fair: true},
	} {
		t.Run(name, func(t *testing.T) { test(t, l) })
	}
}

// lockSomehow tries for l in any of its forms.
func lockSomehow(w worker, l tryLocker) bool {
	limited, ok := l.(interface {
		LockInterruptibly() error
		LockContext(context.Context) error
	})
	switch n := w.IntN(8); {
	case n == 0:
		return l.TryLock()
	case n == 1 && ok:
		return limited.LockInterruptibly() == nil
	case n == 2 && ok:
		return w.briefly(limited.LockContext) == nil
	}
	l.Lock()
	return true
}

func TestLocksExclude(t *testing.T) {
	inBothWeathers(t, func(t *testing.T, interrupts bool) {
		onEachLock(t, func(t *testing.T, l tryLocker) {
			var taken atomic.Int64
			var count int64
			storm(t, 16, interrupts, func(w worker) {
				for range rounds() {
					if lockSomehow(w, l) {
						before := count
						w.dawdle()
						count = before + 1
						l.Unlock()
						taken.Add(1)
					}
				}
			})
			equal(t, "count", count, taken.Load())
			equal(t, "it is free", l.TryLock(), true)
		})
	})
}

// One thread earns the lock's cheap forms, and another keeps taking them away.
func TestOccasionalVisitorsAreExcluded(t *testing.T) {
	for range testkit.Scale(10, 1) {
		onEachLock(t, func(t *testing.T, l tryLocker) {
			var stop atomic.Bool
			var count, hogged int
			var progress atomic.Int64
			hog := start(func() {
				for ; !stop.Load(); hogged++ {
					l.Lock()
					count++
					l.Unlock()
					if hogged%1024 == 0 {
						progress.Add(1)
						weft.Yield()
					}
				}
			})
			const visits = 4
			for i := range visits {
				seen := progress.Load()
				testkit.Eventually(t, "the hog goes on", func() bool { return progress.Load() > seen+2 })
				if i%2 == 0 || !l.TryLock() {
					l.Lock()
				}
				before := count
				weft.Yield()
				count = before + 1
				l.Unlock()
			}
			stop.Store(true)
			join(t, hog)
			equal(t, "count", count, hogged+visits)
		})
	}
}

func TestABargerDoesNotStarveAWaiter(t *testing.T) {
	onEachLock(t, func(t *testing.T, l tryLocker) {
		// On one worker the waiter runs only while the barger holds the lock.
		b := oneWorker(t)
		var served atomic.Bool
		join(t, startAs(func(fn func()) { b.Start(fn) }, func() {
			l.Lock()
			weft.Go(func() {
				l.Lock()
				served.Store(true)
				l.Unlock()
			})
			for laps := 0; !served.Load(); laps++ {
				if laps == 100 {
					t.Error("the waiter starves")
					break
				}
				weft.Yield()
				l.Unlock()
				l.Lock()
			}
			l.Unlock()
		}))
	})
}

// oneWorker returns a builder of threads that run one at a time, in order.
func oneWorker(t *testing.T) weft.Builder {
	ready := make(chan weft.Runnable, 100)
	go func() {
		for {
			select {
			case r := <-ready:
				r.Run()
			case <-t.Context().Done():
				return
			}
		}
	}()
	return weft.Virtual().Scheduler(weft.SchedulerFunc(func(r weft.Runnable) error {
		ready <- r
		return nil
	}))
}

func TestAPinnedWaiterPassesAnUnmountedSuccessor(t *testing.T) {
	t.Run("custom", func(t *testing.T) {
		onEachLock(t, func(t *testing.T, l tryLocker) { pinBehindSuccessor(t, l, oneWorker(t)) })
	})
	t.Run("default", func(t *testing.T) {
		testkit.NeedAssembly(t)
		if testkit.Isolated(t, "WEFT=carriers=1") {
			onEachLock(t, func(t *testing.T, l tryLocker) { pinBehindSuccessor(t, l, weft.Virtual()) })
		}
	})
}

func pinBehindSuccessor(t *testing.T, l tryLocker, b weft.Builder) {
	on := func(fn func()) { b.Start(fn) }
	visit := func() {
		l.Lock()
		defer l.Unlock()
	}
	for _, arrivesLate := range []bool{false, true} {
		l.Lock()
		successor := startAs(on, visit)
		awaitParked(t, successor)
		arrive := make(chan struct{})
		pinned := startAs(on, func() {
			cgopin.Do(func() {
				<-arrive
				visit()
			})
		})
		if arrivesLate {
			l.Unlock()
			close(arrive)
		} else {
			close(arrive)
			awaitParked(t, pinned)
			l.Unlock()
		}
		join(t, pinned, successor)
	}
}

func TestALoopsGoroutinePassesTheLoopsThreads(t *testing.T) {
	onEachLock(t, func(t *testing.T, l tryLocker) {
		visit := func() {
			l.Lock()
			defer l.Unlock()
		}
		l.Lock()
		driver := startAs(func(fn func()) { go fn() }, func() {
			var loop weft.Loop
			ahead := weft.Virtual().Scheduler(&loop).Start(visit)
			for ahead.State() == weft.StateRunnable {
				loop.Run(time.Millisecond)
			}
			visit()
			for ahead.IsAlive() {
				loop.Run(time.Millisecond)
			}
		})
		testkit.Eventually(t, "the goroutine queues", func() bool {
			_, queued := resource(driver).(locks.Lock)
			return queued
		})
		l.Unlock()
		join(t, driver)
	})
}

func TestARefusedWaiterStrandsNobody(t *testing.T) {
	onEachLock(t, func(t *testing.T, l tryLocker) {
		var refuse atomic.Bool
		fickle := weft.Virtual().Scheduler(weft.SchedulerFunc(func(r weft.Runnable) error {
			if refuse.Load() {
				return errors.New("shut down")
			}
			go r.Run()
			return nil
		}))
		visit := func() {
			l.Lock()
			defer l.Unlock()
		}
		l.Lock()
		refused := startAs(func(fn func()) { fickle.Start(fn) }, visit)
		awaitParked(t, refused)
		behind := blocked(t, visit)
		refuse.Store(true)
		l.Unlock()
		join(t, behind)
		refuse.Store(false)
		(*thread.Thread)(refused.Thread).Signal(thread.Wakeup)
		join(t, refused)
	})
}

func TestWaitersNameTheLockAndItsHolder(t *testing.T) {
	onEachLock(t, func(t *testing.T, l tryLocker) {
		l.Lock()
		visit := func() {
			l.Lock()
			defer l.Unlock()
		}
		a, b := blocked(t, visit), blocked(t, visit)
		id, ok := resource(a).(locks.Lock)
		if !ok || id != resource(b) || id.Holder() != thread.Current() {
			t.Fatalf("they wait for %v and %v", resource(a), resource(b))
		}
		kind, _, _ := strings.Cut(strings.Split(t.Name(), "/")[1], "-")
		equal(t, "name", id.String(), fmt.Sprintf("wsync.%s@%p", kind, l))
		l.Unlock()
		join(t, a, b)
		equal(t, "holder", id.Holder(), nil)
	})
}

func TestAFairLockIsGrantedInOrder(t *testing.T) {
	m := wsync.ReentrantMutex{Fair: true}
	m.Lock()
	var order []int
	var waiters []runner
	for i := range 8 {
		waiters = append(waiters, blocked(t, func() {
			if m.LockInterruptibly() == nil {
				order = append(order, i)
				m.Unlock()
			}
		}))
	}
	equal(t, "waiters", m.Stats().Waiters, 8)
	for _, i := range []int{0, 3, 7} {
		waiters[i].Interrupt()
		join(t, waiters[i])
	}
	m.Unlock()
	m.Lock()
	if want := []int{1, 2, 4, 5, 6}; !slices.Equal(order, want) {
		t.Errorf("before a newcomer: got %v, want %v", order, want)
	}
	m.Unlock()
	join(t, waiters...)
}

func TestTryLockJumpsAFairQueue(t *testing.T) {
	m, b := wsync.ReentrantMutex{Fair: true}, oneWorker(t)
	join(t, startAs(func(fn func()) { b.Start(fn) }, func() {
		m.Lock()
		waiter := weft.Go(m.Lock)
		weft.Yield()
		m.Unlock()
		equal(t, "TryLock", m.TryLock(), true)
		m.Unlock()
		is(t, m.LockTimeout(0), weft.ErrTimeout)
		waiter.Join()
		equal(t, "owner", m.Owner(), waiter)
	}))
}

func TestAnyThreadMayUnlockAMutex(t *testing.T) {
	var m wsync.Mutex
	for range 1000 {
		m.Lock()
		equal(t, "TryLock", m.TryLock(), false)
		m.Unlock()
	}
	testkit.Panics(t, "unlocked", m.Unlock) // by now it is released by a plain store
	m.Lock()
	waiter := blocked(t, m.Lock)
	run(t, m.Unlock)
	join(t, waiter)
	equal(t, "TryLock", m.TryLock(), false)
	m.Unlock()
	testkit.Panics(t, "unlocked", m.Unlock)
	equal(t, "TryLock after a bad Unlock", m.TryLock(), true)
}

type rwLocker interface {
	tryLocker
	RLock()
	TryRLock() bool
	RUnlock()
	RLocker() wsync.Locker
}

func onEachRWLock(t *testing.T, test func(*testing.T, rwLocker)) {
	t.Run("plain", func(t *testing.T) { test(t, new(wsync.RWMutex)) })
	t.Run("reentrant", func(t *testing.T) { test(t, new(wsync.ReentrantRWMutex)) })
	t.Run("fair", func(t *testing.T) { test(t, &wsync.ReentrantRWMutex{Fair: true}) })
}

func TestReadersShareAndAWriterExcludes(t *testing.T) {
	inBothWeathers(t, func(t *testing.T, interrupts bool) {
		onEachRWLock(t, func(t *testing.T, l rwLocker) {
			var a, b int
			storm(t, 16, interrupts, func(w worker) {
				for range rounds() {
					if w.IntN(4) == 0 {
						if lockSomehow(w, l) {
							a++
							w.dawdle()
							b++
							l.Unlock()
						}
						continue
					}
					if timed, ok := l.(*wsync.ReentrantRWMutex); ok && w.IntN(4) == 0 {
						if timed.RLockTimeout(w.moment()) != nil {
							continue
						}
					} else if w.IntN(2) == 0 || !l.TryRLock() {
						l.RLock()
					}
					seen := a
					w.dawdle()
					equal(t, "what a reader sees", b, seen)
					l.RUnlock()
				}
			})
			equal(t, "it is free", l.TryLock(), true)
		})
	})
}

func TestAWaitingWriterKeepsNewReadersOut(t *testing.T) {
	onEachRWLock(t, func(t *testing.T, l rwLocker) {
		l.RLocker().Lock()
		written := false
		writer := blocked(t, func() {
			l.Lock()
			written = true
			l.Unlock()
		})
		together := wsync.NewBarrier(3, nil)
		read := func() {
			l.RLock()
			defer l.RUnlock()
			equal(t, "the writer went first", written, true)
			is(t, second(together.Wait()), nil)
		}
		readers := []runner{blocked(t, read), blocked(t, read), blocked(t, read)}
		l.RLocker().Unlock()
		join(t, append(readers, writer)...)
	})
}

func TestReentrantRWMutex(t *testing.T) {
	var m wsync.ReentrantRWMutex
	m.Lock()
	m.Lock()
	m.RLock()
	equal(t, "holds", [2]int{m.HoldCount(), m.ReadHoldCount()}, [2]int{2, 1})
	reader := blocked(t, func() {
		m.RLock()
		defer m.RUnlock()
	})
	m.Unlock()
	m.Unlock()
	join(t, reader) // beside the downgraded writer

	equal(t, "upgrade", m.TryLock(), false)
	testkit.Panics(t, "one of its readers", m.Lock)
	writer := blocked(t, func() { is(t, m.LockInterruptibly(), weft.ErrInterrupted) })
	m.RLock() // again, though a writer waits
	late := blocked(t, func() {
		m.RLock()
		defer m.RUnlock()
	})
	writer.Interrupt()
	join(t, writer, late)
	m.RUnlock()
	m.RUnlock()
	equal(t, "it is free", m.TryLock(), true)
}
