package weft_test

import (
	"io"
	"net"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/coro"
	"github.com/weft/weft/internal/testkit"
)

// unseenStops are ways for a thread to stop that weft is not told of. Each returns
// the wait, and what ends it.
var unseenStops = map[string]func(t *testing.T) (wait, release func()){
	"channel": func(*testing.T) (wait, release func()) {
		c := make(chan int)
		return func() { <-c }, func() { close(c) }
	},
	"select": func(t *testing.T) (wait, release func()) {
		c := make(chan int)
		return func() {
			select {
			case <-c:
			case <-t.Context().Done():
			}
		}, func() { close(c) }
	},
	"mutex": func(*testing.T) (wait, release func()) {
		var mu sync.RWMutex
		mu.Lock()
		return mu.RLock, mu.Unlock
	},
	"sleep":   polling(func() { time.Sleep(time.Millisecond) }),
	"Gosched": polling(runtime.Gosched),
	"compute": polling(func() {}),
	"net": func(t *testing.T) (wait, release func()) {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		return func() { l.Accept() }, func() { l.Close() }
	},
	"continuation": func(*testing.T) (wait, release func()) {
		c := make(chan int)
		return func() { coro.New(coro.NewScope("blocked"), func() { <-c }).Run() }, func() { close(c) }
	},
}

func polling(pause func()) func(*testing.T) (wait, release func()) {
	return func(*testing.T) (wait, release func()) {
		var released atomic.Bool
		return func() {
			for !released.Load() {
				pause()
			}
		}, func() { released.Store(true) }
	}
}

// More threads stop than there are carriers, and only one queued behind them can
// release them. Each must also find its way back to a carrier.
func TestUnseenStopsHoldUpNobody(t *testing.T) {
	for name, env := range map[string]string{"locked": "GOMAXPROCS=2", "unlocked": "WEFT=lock=off,carriers=2", "one processor": "GOMAXPROCS=1"} {
		t.Run(name, func(t *testing.T) {
			if !testkit.Isolated(t, env) {
				return
			}
			for stop, prepare := range unseenStops {
				t.Log(stop)
				wait, release := prepare(t)
				var threads []*weft.Thread
				var arrived atomic.Int32
				const stoppers = 3
				for range stoppers {
					threads = append(threads, weft.Go(func() {
						weft.Yield()
						arrived.Add(1)
						wait()
						for testkit.Assembly() && !strings.Contains(weft.Current().String(), "@worker") {
							weft.Yield()
						}
					}))
				}
				join(t, weft.Go(func() {
					for arrived.Load() < stoppers {
						weft.Sleep(100 * time.Microsecond)
					}
					release()
				}))
				join(t, threads...)
			}
		})
	}
}

// The parent gives the child no chance on its own carrier.
func TestLoneThreadIsStolenFromABusyCarrier(t *testing.T) {
	testkit.NeedAssembly(t)
	if !testkit.Isolated(t, "GOMAXPROCS=2", "WEFT=carriers=2,timeslice=1h") {
		return
	}
	var ran atomic.Int32
	join(t, weft.Go(func() {
		for i := range int32(20) {
			weft.Go(func() { ran.Add(1) })
			for ran.Load() == i {
			}
		}
	}))
	if s := weft.SchedulerStats(); s.Steals == 0 || s.HandOvers != 0 {
		t.Errorf("%+v", s)
	}
}

func osThreads() int { return pprof.Lookup("threadcreate").Count() }

// Each waits for the one started after it.
func TestChainBlockedInGoChannels(t *testing.T) {
	for _, env := range []string{"GOMAXPROCS=2", "GOMAXPROCS=1"} {
		t.Run(env, func(t *testing.T) {
			if !testkit.Isolated(t, env) {
				return
			}
			n := testkit.Scale(200_000, 2000)
			links := make([]chan int, n+1)
			for i := range links {
				links[i] = make(chan int)
			}
			var arrived sync.WaitGroup
			arrived.Add(n)
			for i := range n {
				weft.Go(func() {
					if i%100 == 0 {
						weft.Yield()
					}
					arrived.Done()
					links[i] <- 1 + <-links[i+1]
				})
			}
			arrived.Wait()
			links[n] <- 0
			if got := <-links[0]; got != n || osThreads() > 50 {
				t.Errorf("got %d, on %d OS threads", got, osThreads())
			}
		})
	}
}

// Blocks that are far apart each find the carrier locked.
func TestOSThreadsAreTakenBackFromBlockedThreads(t *testing.T) {
	testkit.NeedAssembly(t)
	if testing.Short() || !testkit.Isolated(t, "GOMAXPROCS=2") {
		return
	}
	const blocked = 4
	forever := make(chan int)
	for range blocked {
		weft.Go(func() { weft.Yield(); <-forever })
		time.Sleep(110 * time.Millisecond)
	}
	testkit.Eventually(t, "no blocked goroutine is locked", func() bool {
		var dump strings.Builder
		pprof.Lookup("goroutine").WriteTo(&dump, 2)
		return strings.Count(dump.String(), "[chan receive]") >= blocked && !strings.Contains(dump.String(), "[chan receive, locked")
	})
	close(forever)
}

func TestHandOverEvent(t *testing.T) {
	testkit.NeedAssembly(t)
	if !testkit.Isolated(t) {
		return
	}
	reasons := make(chan string, 100)
	weft.Observe(func(e weft.Event) { reasons <- e.Name + ": " + e.Reason }, weft.EventHandOver)
	r, w := io.Pipe()
	defer w.Close()
	spin, stop := polling(func() {})(t)
	defer stop()
	weft.Virtual().Name("spinner").Start(spin)
	if got := <-reasons; got != "spinner: time slice" {
		t.Error(got)
	}
	weft.Virtual().Name("reader").Start(func() { r.Read(make([]byte, 1)) })
	if got := <-reasons; !strings.HasPrefix(got, "reader: ") {
		t.Error(got)
	}
}

func TestThreadsThatKeepBlockingNeedFewHandOvers(t *testing.T) {
	testkit.NeedAssembly(t)
	if !testkit.Isolated(t) {
		return
	}
	const rounds = 5000
	ping := make(chan int)
	join(t, weft.Go(func() {
		for range rounds {
			ping <- 1
			weft.Yield()
		}
	}), weft.Go(func() {
		for range rounds {
			<-ping
			weft.Yield()
		}
	}))
	if n := weft.SchedulerStats().HandOvers; n == 0 || n > rounds/5 {
		t.Error(n, "hand-overs")
	}
}
