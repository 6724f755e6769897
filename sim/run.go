package sim

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"time"

	"github.com/weft/weft/internal/homes"
	"github.com/weft/weft/stack"
)

// The ways in which a run fails, besides a panic, which is a [*weft.PanicError].
var (
	// ErrDeadlock: every thread waits, and there is no timer.
	ErrDeadlock = errors.New("deadlock")
	// ErrLeak: main has returned, and left threads waiting that are not on a Node.
	ErrLeak = errors.New("leaked threads")
	// ErrNondeterministic: something other than the seed decided what happened.
	ErrNondeterministic = errors.New("nondeterministic")
	// ErrLimit: the run went past Config.MaxSteps or Config.MaxTime.
	ErrLimit = errors.New("limit reached")
	// ErrFailed: a thread called Failf, or main called runtime.Goexit.
	ErrFailed = errors.New("failed")
)

// A Failure is the error of a run.
type Failure struct {
	Seed uint64
	Err  error // says what happened and where, and matches one of this package's errors
}

func (f *Failure) Error() string { return fmt.Sprintf("sim: seed %d: %v", f.Seed, f.Err) }

// Unwrap returns f.Err.
func (f *Failure) Unwrap() error { return f.Err }

// A Config says how to simulate. In each field the zero value means the default.
type Config struct {
	Strategy Strategy
	// MaxSteps bounds the switches in a run, which catches a livelock. The default is
	// ten million.
	MaxSteps int
	// MaxTime bounds a run's virtual time. By default nothing does.
	MaxTime time.Duration
	// Seeds is how many seeds Test tries. The default is 1000.
	Seeds int
	// Parallel is how many of them it runs at once. The default is GOMAXPROCS.
	Parallel int
}

// A Report describes a run, whether it failed or not.
type Report struct {
	Steps   int           // how many times a thread was resumed
	Elapsed time.Duration // in virtual time
	// Fingerprint is a hash of every switch, wake-up, timer, message and line of Log.
	Fingerprint uint64
	// Log holds the last thousand lines given to Logf.
	Log []string
}

// Run simulates main and the threads that it starts, with the default Config. It
// returns nil, or a [*Failure]. Threads that are left at the end are unwound as by
// runtime.Goexit. Any number of runs may be in progress at once.
func Run(seed uint64, main func()) error {
	_, err := Config{}.Run(seed, main)
	return err
}

// Run is the function [Run] with the settings c.
func (c Config) Run(seed uint64, main func()) (Report, error) {
	return c.once(main, func(d *watchdog) (Report, error) { return d.run(seed, nil, main) })
}

// Replay runs seed twice. If the second run does not repeat the first, it fails
// with [ErrNondeterministic] and the place where they part.
func (c Config) Replay(seed uint64, main func()) (Report, error) {
	return c.once(main, func(d *watchdog) (Report, error) { return d.replay(seed, main) })
}

func (c Config) once(main func(), run func(*watchdog) (Report, error)) (Report, error) {
	var (
		report Report
		err    error
	)
	if blocked := c.prepare(main).supervise(func(d *watchdog) { report, err = run(d) }); blocked != nil {
		return Report{}, blocked
	}
	return report, err
}

func (d *watchdog) replay(seed uint64, main func()) (Report, error) {
	steps := new(journal)
	first, firstErr := d.run(seed, steps, main)
	if errors.Is(firstErr, ErrNondeterministic) {
		return first, firstErr
	}
	steps.replaying = true
	second, err := d.run(seed, steps, main)
	same := second.Fingerprint == first.Fingerprint && (err == nil) == (firstErr == nil)
	if !same && !errors.Is(err, ErrNondeterministic) {
		err = &Failure{seed, fmt.Errorf("%w: a replay ended differently: first with %v, then with %v", ErrNondeterministic, firstErr, err)}
	}
	return second, err
}

// prepare panics at misuse, and fills in the defaults.
func (c Config) prepare(main func()) Config {
	if main == nil {
		panic("sim: nil main")
	}
	if Active() {
		panic("sim: a simulation was started inside another")
	}
	if c.MaxSteps < 0 || c.MaxTime < 0 || c.Seeds < 0 || c.Parallel < 0 || c.Strategy > Priority {
		panic(fmt.Sprintf("sim: a negative setting or an unknown strategy in %+v", c))
	}
	c.MaxSteps, c.Seeds = cmp.Or(c.MaxSteps, 10_000_000), cmp.Or(c.Seeds, 1000)
	return c
}

// Active reports whether the caller is a simulated thread.
func Active() bool { return homes.Simulator(stack.Here()) != nil }

// current returns the caller's simulation, for the function of that name.
func current(function string) *simulation {
	s, ok := homes.Simulator(stack.Here()).(*simulation)
	if !ok {
		panic("sim: " + function + " called outside a simulation")
	}
	return s
}

// Rand returns a generator that follows from the seed. Outside a simulation it is
// random, so that production code can call it too. It is safe for concurrent use.
func Rand() *rand.Rand { return generator }

var generator = rand.New(callersChance{})

type callersChance struct{}

func (callersChance) Uint64() uint64 {
	if s := homes.Simulator(stack.Here()); s != nil {
		return s.Random()
	}
	return rand.Uint64()
}

// Failf fails the caller's run with [ErrFailed], and does not return.
func Failf(format string, args ...any) {
	s := current("Failf")
	s.fail(fmt.Errorf("%w: %w\n%v at %v%s", ErrFailed, fmt.Errorf(format, args...), s.current, s.elapsed(), callersPlace()))
	runtime.Goexit()
}

const logLines = 1000

// Logf adds a line to the run's log, which Test prints for a seed that fails. The
// line must follow from the seed, so it should hold no address or thread ID. Outside
// a simulation Logf does nothing.
func Logf(format string, args ...any) {
	s, ok := homes.Simulator(stack.Here()).(*simulation)
	if !ok || s.over.Load() {
		return
	}
	line := fmt.Sprintf(format, args...)
	for _, b := range []byte(line) {
		s.fingerprint.add(uint64(b))
	}
	s.log = append(s.log[max(len(s.log)+1-logLines, 0):], fmt.Sprintf("%12.6fs %v: %s", s.elapsed().Seconds(), s.current, line))
}
