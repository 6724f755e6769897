package wsync_test

import (
	"context"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/goruntime"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/wsync"
)

func selects(t testing.TB, wantIndex int, wantErr error, cases ...wsync.Case) {
	t.Helper()
	if i, err := wsync.Select(cases...); i != wantIndex || err != wantErr {
		t.Errorf("got case %d and %v, want %d and %v", i, err, wantIndex, wantErr)
	}
}

func TestSelectIsFair(t *testing.T) {
	closed, native := new(wsync.Chan[int]), make(chan int)
	closed.Close()
	close(native)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	// A gap before a case must not favour it.
	cases := append(make([]wsync.Case, 17), closed.RecvCase(nil), wsync.GoRecv(native, nil), wsync.Done(ended), wsync.After(0))
	const draws = 8000
	counts := make([]int, len(cases))
	for range draws {
		i, _ := wsync.Select(cases...)
		counts[i]++
	}
	for _, n := range counts[17:] {
		if n < draws/5 { // ten standard deviations under its share
			t.Fatal(counts)
		}
	}
}

func TestEachCaseWakesASelect(t *testing.T) {
	var in, out wsync.Chan[int]
	goIn, goOut := make(chan int), make(chan int)
	first, cancelFirst := context.WithCancel(t.Context())
	ctx, cancel := context.WithCancel(t.Context())
	defer cancelFirst()
	got, sent := 0, 5
	cases := []wsync.Case{
		in.RecvCase(&got), out.SendCase(&sent), wsync.GoRecv(goIn, &got), wsync.GoSend(goOut, &sent), wsync.Done(ctx),
		wsync.Done(first), wsync.After(time.Hour), wsync.NewTicker(time.Hour).Case(),
		{}, (*wsync.Chan[int])(nil).RecvCase(nil), wsync.GoRecv[int](nil, nil), (*wsync.Ticker)(nil).Case(),
	}
	i, err := wsync.TrySelect(cases...)
	equal(t, "TrySelect", i, -1)
	is(t, err, wsync.ErrWouldBlock)
	for i, c := range []struct {
		act func()
		got int
		err error
	}{
		{act: func() { is(t, in.TrySend(1), nil) }, got: 1},
		{act: func() { v, _ := out.TryRecv(); equal(t, "sent", v, 5) }},
		{act: func() { goIn <- 2 }, got: 2},
		{act: func() { equal(t, "sent", <-goOut, 5) }},
		{act: cancel, err: context.Canceled},
	} {
		got = 0
		r := blocked(t, func() { selects(t, i, c.err, cases...) })
		c.act()
		join(t, r)
		equal(t, "received", got, c.got)
		is(t, in.TrySend(9), wsync.ErrWouldBlock)
		select {
		case goIn <- 9:
			t.Error("the Select is still waiting on a Go channel")
		default:
		}
	}
}

func TestASelectDoesNotMeetItself(t *testing.T) {
	var c wsync.Chan[int]
	native, v := make(chan int), 0
	for _, both := range [][]wsync.Case{{c.SendCase(&v), c.RecvCase(nil)}, {wsync.GoSend(native, &v), wsync.GoRecv(native, nil)}} {
		selects(t, 2, nil, append(both, wsync.After(time.Millisecond))...)
		var sum atomic.Int64
		meet := func() {
			i, _ := wsync.Select(both...)
			sum.Add(int64(i))
		}
		join(t, blocked(t, meet), start(meet))
		equal(t, "one sends and one receives", sum.Load(), 1)
	}
}

// With one processor both are waiting before any goroutine has run on their behalf.
func TestSelectsMeetOverAGoChannel(t *testing.T) {
	testkit.NeedAssembly(t)
	if !testkit.Isolated(t, "GOMAXPROCS=1") {
		return
	}
	run(t, func() {
		for range 10 {
			native := make(chan int)
			sender := weft.Go(func() { selects(t, 0, nil, wsync.GoSend(native, new(int))) })
			selects(t, 0, nil, wsync.GoRecv(native, nil))
			sender.Join()
		}
	})
}

func TestClosingAGoChannelEndsOnlyItsSelects(t *testing.T) {
	in, out, other := make(chan error), make(chan int), make(chan error)
	received := context.Canceled
	bystander := blocked(t, func() { selects(t, 0, nil, wsync.GoRecv(other, &received)) })
	receiver := blocked(t, func() { selects(t, 0, wsync.ErrClosed, wsync.GoRecv(in, nil)) })
	close(in)
	join(t, receiver)
	if !goruntime.Race { // which takes this for the bug that it would be in Go
		sender := blocked(t, func() { selects(t, 0, wsync.ErrClosed, wsync.GoSend(out, new(int))) })
		close(out)
		join(t, sender)
	}
	other <- nil
	join(t, bystander)
	equal(t, "a nil interface", received, nil)
}

func TestAClosedChannelGivesTheZeroValue(t *testing.T) {
	var c wsync.Chan[int]
	native, v := make(chan int), 0
	for closeIt, receiving := range map[*func()]wsync.Case{new(c.Close): c.RecvCase(&v), new(func() { close(native) }): wsync.GoRecv(native, &v)} {
		receive := func() {
			v = 7
			selects(t, 0, wsync.ErrClosed, receiving)
			equal(t, "value", v, 0)
		}
		r := blocked(t, receive)
		(*closeIt)()
		join(t, r)
		receive()
	}
}

func relays() int {
	var dump strings.Builder
	pprof.Lookup("goroutine").WriteTo(&dump, 2)
	return strings.Count(dump.String(), "wsync.(*relay).run(")
}

func TestSelectsOnGoChannelsShareGoroutines(t *testing.T) {
	testkit.NeedAssembly(t)
	const threads = 1000
	native := make(chan int)
	var group wsync.WaitGroup
	var sum atomic.Int64
	var waiters []runner
	for range threads {
		group.Add(1)
		waiters = append(waiters, runner{Thread: weft.Go(func() {
			defer group.Done()
			var v int
			selects(t, 0, nil, wsync.GoRecv(native, &v))
			sum.Add(int64(v))
		})})
	}
	for _, r := range waiters {
		awaitParked(t, r)
	}
	if n := relays(); n > threads/4 {
		t.Errorf("%d goroutines wait for %d threads", n, threads)
	}
	for range threads {
		native <- 1
	}
	group.Wait()
	equal(t, "sum", sum.Load(), threads)
	testkit.Eventually(t, "the relays end", func() bool { return relays() == 0 })
}

func TestTimersInABubble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, ticker := time.Now(), wsync.NewTicker(time.Second)
		at := func(want time.Duration) {
			t.Helper()
			equal(t, "time", time.Since(began), want)
		}
		selects(t, 1, nil, ticker.Case(), wsync.After(300*time.Millisecond))
		at(300 * time.Millisecond)
		selects(t, 0, nil, ticker.Case(), wsync.After(1<<63-1))
		at(time.Second)
		time.Sleep(3500 * time.Millisecond)
		selects(t, 0, nil, ticker.Case())
		at(4500 * time.Millisecond)
		selects(t, 0, nil, ticker.Case()) // the other missed ticks are dropped
		at(5 * time.Second)
		selects(t, 0, nil, wsync.GoRecv(time.After(time.Minute), nil))
		at(65 * time.Second)
	})
}

// A watchedContext counts its registrations.
type watchedContext struct {
	context.Context
	done    chan struct{}
	watches atomic.Int32
}

func (c *watchedContext) Done() <-chan struct{} { return c.done }

func (c *watchedContext) AfterFunc(func()) func() bool {
	c.watches.Add(1)
	return func() bool { return c.watches.Add(-1) >= 0 }
}

func TestASelectLetsGoOfItsContext(t *testing.T) {
	ctx := &watchedContext{Context: context.Background(), done: make(chan struct{})}
	var c wsync.Chan[int]
	r := blocked(t, func() { selects(t, 0, nil, c.RecvCase(nil), wsync.Done(ctx)) })
	equal(t, "registrations", ctx.watches.Load(), 1)
	c.Send(1)
	join(t, r)
	testkit.Eventually(t, "the registration ends", func() bool {
		runtime.GC()
		return ctx.watches.Load() == 0
	})
}
