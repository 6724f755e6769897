package wsync_test

import (
	"context"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/park"
	"github.com/weft/weft/wsync"
)

// forms are the ways to make one wait that nothing else will end.
type forms struct {
	plain   func() error
	timed   func(time.Duration) error // nil if there is none
	context func(context.Context) error
}

// stuckWaits returns every interruptible wait. The locks are held by the caller.
func stuckWaits() map[string]forms {
	var (
		mutex     wsync.ReentrantMutex
		rw        wsync.ReentrantRWMutex
		monitor   wsync.Monitor
		guard     wsync.ReentrantMutex
		condition = guard.NewCondition()
		semaphore wsync.Semaphore
		latch     = wsync.NewLatch(1)
		in, out   wsync.Chan[int]
		none      *wsync.Chan[int]
		native    = make(chan int)
	)
	mutex.Lock()
	rw.Lock()
	inMonitor := func(wait func() error) (err error) {
		monitor.Do(func() { err = wait() })
		return err
	}
	guarded := func(wait func() error) error {
		guard.Lock()
		defer guard.Unlock()
		return wait()
	}
	receiving := func(c *wsync.Chan[int]) forms {
		return forms{
			func() error { return second(c.Recv()) },
			func(d time.Duration) error { return second(c.RecvTimeout(d)) },
			func(ctx context.Context) error { return second(c.RecvContext(ctx)) },
		}
	}
	selecting := func(cases ...wsync.Case) forms {
		return forms{
			plain:   func() error { return second(wsync.Select(cases...)) },
			context: func(ctx context.Context) error { return second(wsync.SelectContext(ctx, cases...)) },
		}
	}
	return map[string]forms{
		"Lock":      {mutex.LockInterruptibly, mutex.LockTimeout, mutex.LockContext},
		"WriteLock": {rw.LockInterruptibly, rw.LockTimeout, rw.LockContext},
		"ReadLock":  {rw.RLockInterruptibly, rw.RLockTimeout, rw.RLockContext},
		"Latch":     {latch.Wait, latch.WaitTimeout, latch.WaitContext},
		"Monitor": {
			func() error { return inMonitor(monitor.Wait) },
			func(d time.Duration) error { return inMonitor(func() error { return monitor.WaitTimeout(d) }) },
			func(ctx context.Context) error { return inMonitor(func() error { return monitor.WaitContext(ctx) }) },
		},
		"Condition": {
			func() error { return guarded(condition.Await) },
			func(d time.Duration) error { return guarded(func() error { return condition.AwaitTimeout(d) }) },
			func(ctx context.Context) error { return guarded(func() error { return condition.AwaitContext(ctx) }) },
		},
		"Semaphore": {
			func() error { return semaphore.Acquire(1) },
			func(d time.Duration) error { return semaphore.AcquireTimeout(1, d) },
			func(ctx context.Context) error { return semaphore.AcquireContext(ctx, 1) },
		},
		"Barrier": {
			func() error { return second(wsync.NewBarrier(2, nil).Wait()) },
			func(d time.Duration) error { return second(wsync.NewBarrier(2, nil).WaitTimeout(d)) },
			func(ctx context.Context) error { return second(wsync.NewBarrier(2, nil).WaitContext(ctx)) },
		},
		"Send": {
			func() error { return out.Send(1) },
			func(d time.Duration) error { return out.SendTimeout(1, d) },
			func(ctx context.Context) error { return out.SendContext(ctx, 1) },
		},
		"Recv":         receiving(&in),
		"NilRecv":      receiving(none),
		"Select":       selecting(in.RecvCase(nil), out.SendCase(new(int))),
		"EmptySelect":  selecting(),
		"NativeSelect": selecting(in.RecvCase(nil), wsync.GoRecv(native, nil)),
	}
}

func TestEveryWaitGivesUp(t *testing.T) {
	for name, wait := range stuckWaits() {
		t.Run(name, func(t *testing.T) {
			interrupted := func() {
				is(t, wait.plain(), weft.ErrInterrupted)
				equal(t, "the flag afterwards", weft.Interrupted(), false)
			}
			run(t, func() {
				weft.Current().Interrupt()
				interrupted()
			})
			r := blocked(t, interrupted)
			equal(t, "state", r.State(), weft.StateWaiting)
			equal(t, "it says what it waits for", resource(r) != nil, true)
			r.Unpark()
			r.Interrupt()
			join(t, r)
			equal(t, "what it waits for afterwards", resource(r), nil)

			ctx, cancel := context.WithCancel(context.Background())
			r = blocked(t, func() {
				weft.Current().Interrupt()
				equal(t, "error", wait.context(ctx), context.Canceled)
				equal(t, "error once it has ended", wait.context(ctx), context.Canceled)
				equal(t, "the flag", weft.Interrupted(), true)
			})
			cancel()
			join(t, r)

			if wait.timed == nil {
				return
			}
			run(t, func() {
				for _, d := range []time.Duration{-time.Hour, 0, time.Millisecond} {
					began := time.Now()
					is(t, wait.timed(d), weft.ErrTimeout)
					equal(t, "it waited long enough", time.Since(began) >= d, true)
				}
			})
			r = blocked(t, func() { is(t, wait.timed(1<<63-1), weft.ErrInterrupted) })
			equal(t, "state", r.State(), weft.StateTimedWaiting)
			r.Interrupt()
			join(t, r)
			equal(t, "timers left", park.PendingTimers(), 0)
		})
	}
}

func TestAnInterruptFailsACallThatNeedNotWait(t *testing.T) {
	c, semaphore, mutex := wsync.NewChan[int](2), wsync.NewSemaphore(1), new(wsync.ReentrantMutex)
	c.Send(1)
	run(t, func() {
		for _, call := range []func() error{
			func() error { return c.Send(2) },
			func() error { return second(c.Recv()) },
			func() error { return second(wsync.Select(c.RecvCase(nil))) },
			func() error { return semaphore.Acquire(1) },
			mutex.LockInterruptibly,
			new(wsync.Latch).Wait,
		} {
			weft.Current().Interrupt()
			is(t, call(), weft.ErrInterrupted)
		}
	})
	if c.Len() != 1 || semaphore.Available() != 1 || mutex.Owner() != nil {
		t.Error("a call that failed had an effect")
	}
}

func TestUninterruptibleWaitsGoOn(t *testing.T) {
	var (
		mutex     wsync.Mutex
		rw        wsync.RWMutex
		monitor   wsync.Monitor
		reentrant wsync.ReentrantMutex
		group     wsync.WaitGroup
		semaphore wsync.Semaphore
	)
	for name, c := range map[string]struct{ hold, wait, release func() }{
		"Mutex":          {mutex.Lock, mutex.Lock, mutex.Unlock},
		"RWMutex":        {rw.Lock, rw.RLock, rw.Unlock},
		"Monitor":        {monitor.Enter, monitor.Enter, monitor.Exit},
		"ReentrantMutex": {reentrant.Lock, reentrant.Lock, reentrant.Unlock},
		"WaitGroup":      {func() { group.Add(1) }, group.Wait, group.Done},
		"Semaphore":      {func() {}, func() { semaphore.AcquireUninterruptibly(1) }, func() { semaphore.Release(1) }},
	} {
		c.hold()
		released := false
		r := blocked(t, func() {
			weft.Current().Interrupt()
			c.wait()
			if !released || !weft.Interrupted() {
				t.Errorf("%s: it went on early, or lost the flag", name)
			}
		})
		equal(t, name+" shows as blocked", r.State() == weft.StateBlocked, name == "Monitor")
		r.Interrupt()
		r.Unpark()
		awaitParked(t, r)
		released = true
		c.release()
		join(t, r)
	}
}

func TestMisusePanics(t *testing.T) {
	var (
		monitor   wsync.Monitor
		reentrant wsync.ReentrantMutex
		rw        wsync.ReentrantRWMutex
		condition = reentrant.NewCondition()
		noContext context.Context
	)
	run(t, func() {
		monitor.Enter()
		reentrant.Lock()
		rw.Lock()
		rw.RLock()
	})
	for want, misuses := range map[string][]func(){
		"does not hold the Monitor":          {monitor.Exit, monitor.Notify, monitor.NotifyAll, func() { monitor.Wait() }},
		"does not hold the ReentrantMutex":   {reentrant.Unlock, condition.Signal, condition.SignalAll, condition.AwaitUninterruptibly},
		"does not hold the ReentrantRWMutex": {rw.Unlock, rw.RUnlock},
		"unlocked Mutex":                     {new(wsync.Mutex).Unlock},
		"not locked for writing":             {new(wsync.RWMutex).Unlock},
		"not locked for reading":             {new(wsync.RWMutex).RUnlock},
		"NewCondition":                       {new(wsync.Condition).Signal},
		"at least one party":                 {func() { wsync.NewBarrier(0, nil) }},
		"must be positive":                   {func() { wsync.NewTicker(0) }},
		"nil Chan":                           {(*wsync.Chan[int])(nil).Close},
		"nil Context":                        {func() { wsync.Done(noContext) }, func() { reentrant.LockContext(noContext) }},
		"too many":                           {func() { wsync.NewSemaphore(1).Release(int(^uint(0) >> 1)) }},
		"needs a": {
			func() { new(wsync.WaitGroup).Go(nil) },
			func() { new(wsync.Chan[int]).SendCase(nil) },
			func() { wsync.GoSend(make(chan int), nil) },
		},
		"negative": {
			new(wsync.WaitGroup).Done,
			func() { wsync.NewLatch(-1) },
			func() { wsync.NewChan[int](-1) },
			func() { wsync.NewSemaphore(-1) },
			func() { new(wsync.Semaphore).Release(-1) },
			func() { new(wsync.Semaphore).Acquire(-1) },
		},
	} {
		for _, misuse := range misuses {
			testkit.Panics(t, want, misuse)
		}
	}
}
