//go:build linux && (amd64 || arm64)

package asmtest

import (
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/weft/weft"
	"github.com/weft/weft/asm_test/registers"
	"github.com/weft/weft/bench/measure"
	"github.com/weft/weft/coro"
	"github.com/weft/weft/internal/goruntime"
	"github.com/weft/weft/internal/testkit"
)

var scope = coro.NewScope("test")

// onBothStacks runs a test on a mapped stack, and on a Go-managed one.
func onBothStacks(t *testing.T, test func(t *testing.T)) {
	testkit.NeedAssembly(t)
	t.Run("mapped", test)
	t.Run("managed", func(t *testing.T) {
		if testkit.Isolated(t, "WEFT=mappedstacks=1") {
			hog := coro.New(scope, func() {
				defer coro.Yield(scope) // a stack that is unwinding is never frozen
				runtime.Goexit()
			})
			hog.Run()
			test(t)
		}
	})
}

func checkRegisters(t *testing.T, s registers.Snapshot) {
	alignment := map[string]uintptr{"amd64": 8, "arm64": 16}[runtime.GOARCH]
	if s.G != uintptr(goruntime.Current()) || s.Zero != 0 || s.SP%alignment != 0 {
		t.Errorf("%+x", s)
	}
}

// across keeps values of each register class live while it calls pause.
//
//go:noinline
func across(t *testing.T, seed int, pause func()) {
	a, b, c, x, y := seed+1, seed*3, seed^5, float64(seed)/4, complex(float64(seed), 2)
	var before, after registers.Snapshot
	registers.Take(&before)
	pause()
	registers.Take(&after)
	checkRegisters(t, after)
	if after.FP-after.SP != before.FP-before.SP || a != seed+1 || b != seed*3 || c != seed^5 || x*4 != real(y) {
		t.Errorf("before %+x, after %+x: %v %v %v %v %v", before, after, a, b, c, x, y)
	}
}

func TestRegistersSurviveSwitches(t *testing.T) {
	onBothStacks(t, func(t *testing.T) {
		yield := func() { registers.Scramble(); coro.Yield(scope) }
		c := coro.New(scope, func() {
			var atEntry registers.Snapshot
			registers.Take(&atEntry)
			checkRegisters(t, atEntry)
			for i := range 20 {
				across(t, i, yield)
			}
		})
		for i := 0; !c.Done(); i++ {
			across(t, -i, func() { registers.Scramble(); c.Run() })
			if i%2 == 0 {
				c.Freeze()
			}
		}
		var threads []*weft.Thread
		for i := range 4 {
			threads = append(threads, weft.Go(func() {
				for range 20 {
					across(t, i, func() { registers.Scramble(); weft.Yield() })
				}
			}))
		}
		for _, th := range threads {
			th.Join()
		}
	})
}

// The tracer and the block profile walk frame pointers, and not the stack maps.
//
//go:noinline
func checkFramePointers(t *testing.T) {
	pcs := make([]uintptr, 100)
	var want, got []uintptr
	for _, pc := range pcs[:runtime.Callers(2, pcs)] {
		want = append(want, runtime.FuncForPC(pc-1).Entry())
	}
	chain := pcs[:0]
	var s registers.Snapshot
	registers.Take(&s)
	for fp := s.FP; fp != 0 && len(chain) < cap(chain); fp = *goruntime.At[uintptr](fp) {
		chain = append(chain, *goruntime.At[uintptr](fp + 8))
	}
	for _, pc := range chain {
		if pc != 0 {
			got = append(got, runtime.FuncForPC(pc-1).Entry())
		}
	}
	// Inlined calls and recursion repeat an entry.
	if !slices.Equal(slices.Compact(got), slices.Compact(want)) {
		t.Errorf("the chain gives %x, and the traceback %x", got, want)
	}
}

func TestFramePointerChain(t *testing.T) {
	onBothStacks(t, func(t *testing.T) {
		c := coro.New(scope, func() {
			measure.Descend(30, func() {
				for range 3 {
					checkFramePointers(t)
					coro.Yield(scope)
				}
			})
		})
		c.Run()
		c.Run()
		c.Freeze()
		coro.New(scope, func() { checkFramePointers(t); coro.Yield(scope) }).Run()
		c.Run()
		weft.Go(func() { weft.Sleep(time.Microsecond); checkFramePointers(t) }).Join()
	})
}

// spin switches in a tight loop until done says otherwise. Only a loop this tight
// catches stores in the wrong order.
func spin(t *testing.T, done func() bool) {
	inside, outside := 0, 0
	c := coro.New(scope, func() {
		for {
			inside++
			coro.Yield(scope)
		}
	})
	defer c.Close()
	for !done() {
		for range 2000 {
			c.Run()
			outside++
		}
	}
	if inside != outside {
		t.Error(inside, outside)
	}
}

func after(d time.Duration) func() bool {
	end := time.Now().Add(d)
	return func() bool { return time.Now().After(end) }
}

func TestTightSwitchUnderCollector(t *testing.T) {
	onBothStacks(t, func(t *testing.T) {
		testkit.BusyCollector(t)
		spin(t, after(testkit.Scale(500*time.Millisecond, 100*time.Millisecond)))
	})
}

func TestSignalsInTheMiddleOfSwitches(t *testing.T) {
	testkit.NeedAssembly(t)
	arrived := make(chan os.Signal, 1)
	signal.Notify(arrived, syscall.SIGUSR1)
	defer signal.Stop(arrived)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	tid := syscall.Gettid()
	var over atomic.Bool
	go func() {
		defer over.Store(true)
		for range testkit.Scale(20_000, 1000) {
			syscall.Tgkill(os.Getpid(), tid, syscall.SIGUSR1)
			syscall.Tgkill(os.Getpid(), tid, syscall.SIGURG) // Go's preemption
		}
	}()
	spin(t, over.Load)
	<-arrived
	if syscall.Gettid() != tid {
		t.Error("the thread lock was lost")
	}
}

func TestMappedStackGrowsInPlaceAndGivesPagesBack(t *testing.T) {
	testkit.NeedAssembly(t)
	if !testkit.Isolated(t) {
		return
	}
	t.Parallel()
	const deep = 8 << 20
	var top, bottom uintptr
	c := coro.New(scope, func() {
		var local byte
		top = uintptr(unsafe.Pointer(&local))
		measure.Descend(deep/measure.FrameBytes, func() {
			var s registers.Snapshot
			registers.Take(&s)
			bottom = s.SP
		})
		if uintptr(unsafe.Pointer(&local)) != top {
			t.Error("the stack moved")
		}
		for {
			coro.Yield(scope)
		}
	})
	defer c.Close()
	resident := func() bool {
		var in byte
		page := bottom &^ uintptr(os.Getpagesize()-1)
		if _, _, errno := syscall.Syscall(syscall.SYS_MINCORE, page, 1, uintptr(unsafe.Pointer(&in))); errno != 0 {
			t.Fatal(errno)
		}
		return in&1 != 0
	}
	if c.Run(); top-bottom < deep || !resident() {
		t.Fatal("it did not go deep")
	}
	testkit.Eventually(t, "a stack in use gives its deep pages back", func() bool { c.Run(); return !resident() })
}

func TestTracebackAfterThaw(t *testing.T) {
	var trace string
	c := coro.New(scope, func() {
		measure.Descend(3, func() {
			coro.Yield(scope)
			buffer := make([]byte, 1<<16)
			trace = string(buffer[:runtime.Stack(buffer, false)])
		})
	})
	c.Run()
	c.Freeze()
	c.Run()
	if strings.Count(trace, "measure.Descend(") != 3 || !strings.Contains(trace, "runContinuation") {
		t.Error(trace)
	}
}
