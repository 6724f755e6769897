package sim

import (
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/weft/weft/internal/goruntime"
	"github.com/weft/weft/stack"
)

const (
	firstLook   = 5 * time.Millisecond
	longestLook = 250 * time.Millisecond
	// lockPatience is how long a thread may wait for a Go lock or a system call. Logging
	// and the like do both, briefly and harmlessly.
	lockPatience = time.Second
)

// A watchdog watches over a driver, which does one run after another.
type watchdog struct {
	config     Config
	simulation atomic.Pointer[simulation]
}

// supervise calls drive on a goroutine of its own, and waits for it. If a simulated
// thread blocks in Go, and that goroutine with it, supervise leaves them behind and
// returns the run's failure. Should the thread ever go on, so does drive.
func (c Config) supervise(drive func(*watchdog)) *Failure {
	d, done := &watchdog{config: c}, make(chan struct{})
	go func() {
		drive(d)
		close(done)
	}()
	return d.watch(done)
}

func (d *watchdog) run(seed uint64, j *journal, main func()) (Report, error) {
	s := newSimulation(d.config, seed, j)
	d.simulation.Store(s)
	report := s.drive(main)
	if f := s.failure.Load(); f != nil {
		return report, f
	}
	return report, nil
}

func (d *watchdog) watch(done <-chan struct{}) *Failure {
	var (
		interval     = firstLook
		timer        = time.NewTimer(interval)
		last         *simulation
		lastProgress uint32
		blockedSince time.Time
	)
	defer timer.Stop()
	for ; ; timer.Reset(interval) {
		select {
		case <-done:
			return nil
		case <-timer.C:
		}
		s := d.simulation.Load()
		if s == nil {
			continue
		}
		progress, g := atomic.LoadUint32(&s.progress), s.running.Load()
		if s != last || progress != lastProgress || g == nil {
			last, lastProgress, interval, blockedSince = s, progress, firstLook, time.Time{}
			continue
		}
		interval = min(2*interval, longestLook) // a look stops the world
		state, trace, patience := blockage(goruntime.G(unsafe.Pointer(g)))
		if state == "" || atomic.LoadUint32(&s.progress) != progress || s.running.Load() != g {
			blockedSince = time.Time{}
			continue
		}
		if blockedSince.IsZero() {
			blockedSince = time.Now()
		}
		if time.Since(blockedSince) >= patience {
			s.failure.CompareAndSwap(nil, &Failure{s.seed, fmt.Errorf("%w: a thread is blocked in Go (%s), where the simulation cannot switch:\n%s", ErrNondeterministic, state, trace)})
			return s.failure.Load()
		}
	}
}

// blockage returns how g is blocked, if it is, its stack, and how long to put up with it.
func blockage(g goruntime.G) (state, trace string, patience time.Duration) {
	if stack.Fallback() == nil && g.Activity() != goruntime.Blocked && g.Activity() != goruntime.InSyscall {
		return "", "", 0
	}
	_, rest, _ := strings.Cut("\n"+allStacks(), fmt.Sprintf("\ngoroutine %d ", g.ID()))
	rest, _, _ = strings.Cut(rest, "\n\n")
	header, trace, _ := strings.Cut(rest, "\n")
	_, state, _ = strings.Cut(header, "[")
	state = state[:max(strings.IndexAny(state, ",]"), 0)]
	is := func(prefix string) bool { return strings.HasPrefix(state, prefix) }
	switch {
	case strings.HasPrefix(trace, module+"/stack."): // the portable engine's own switch
		return "", "", 0
	case is("chan "), is("select"), is("sleep"), is("IO wait"), is("sync.Cond"), is("sync.WaitGroup"):
		return state, trace, 0
	case is("sync."), is("semacquire"), is("syscall"):
		return state, trace, lockPatience
	}
	return "", "", 0
}

func allStacks() string {
	for buf := make([]byte, 64<<10); ; buf = make([]byte, 4*len(buf)) {
		if n := runtime.Stack(buf, true); n < len(buf) {
			return string(buf[:n])
		}
	}
}
