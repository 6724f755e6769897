package sim

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// TB is the part of testing.TB that Test uses.
type TB interface {
	Name() string
	Helper()
	Failed() bool
	Logf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// replayEvery is how often Test checks that a seed which passes does so the same way twice.
const replayEvery = 16

// Test simulates main with the seeds 1, 2, 3 and so on, with the default Config. It
// fails t with the lowest seed that fails, that run's log, and the command that
// replays it. Runs go on in parallel, so main must create all the state that it uses.
//
// The variable WEFT_SEED selects one seed, and WEFT_SEEDS sets how many to try.
func Test(t TB, main func()) {
	t.Helper()
	Config{}.Test(t, main)
}

// Test is the function [Test] with the settings c.
func (c Config) Test(t TB, main func()) {
	t.Helper()
	if text := os.Getenv("WEFT_SEEDS"); text != "" {
		var err error
		if c.Seeds, err = strconv.Atoi(text); err != nil || c.Seeds < 1 {
			t.Fatalf("sim: WEFT_SEEDS=%q is not a positive number", text)
			return
		}
	}
	var (
		report Report
		err    error
	)
	if text := os.Getenv("WEFT_SEED"); text == "" {
		report, err = c.search(main, t.Failed)
	} else if seed, bad := strconv.ParseUint(text, 10, 64); bad != nil {
		t.Fatalf("sim: WEFT_SEED=%q is not a number", text)
		return
	} else if report, err = c.Run(seed, main); err == nil {
		t.Logf("sim: seed %d passed, in %d steps and %v of virtual time%s", seed, report.Steps, report.Elapsed, logOf(report))
	}
	if f, ok := errors.AsType[*Failure](err); ok {
		t.Fatalf("%v%s\nto replay: %s", err, logOf(report), replayCommand(t.Name(), f.Seed))
	}
}

// Search is Test without a test: it returns the report and the [*Failure] of the
// lowest seed that fails, or a nil error.
func (c Config) Search(main func()) (Report, error) {
	return c.search(main, func() bool { return false })
}

func (c Config) search(main func(), testFailed func() bool) (Report, error) {
	c = c.withDefaults()
	checkStart(main) // so that misuse panics on the caller
	var (
		next    atomic.Uint64
		stop    atomic.Bool
		workers sync.WaitGroup
		mu      sync.Mutex
		lowest  uint64
		report  Report
		failure error
	)
	failedBefore := testFailed()
	for range min(cmp.Or(c.Parallel, runtime.GOMAXPROCS(0)), c.Seeds) {
		workers.Go(func() {
			for !stop.Load() {
				seed, run := next.Add(1), c.Run
				if seed > uint64(c.Seeds) {
					return
				} else if seed%replayEvery == 1 {
					run = c.Replay
				}
				r, err := run(seed, main)
				if err == nil && !failedBefore && testFailed() {
					err = &Failure{seed, fmt.Errorf("%w: %w", ErrFailed, errReportedToTest)}
				}
				if err != nil {
					stop.Store(true)
					mu.Lock()
					if failure == nil || outranks(err, seed, failure, lowest) {
						lowest, report, failure = seed, r, err
					}
					mu.Unlock()
				}
			}
		})
	}
	workers.Wait()
	if failure == nil || errors.Is(failure, ErrNondeterministic) || testFailed() != failedBefore {
		return report, failure
	}
	// A command that does not replay the failure would waste somebody's day.
	if again, err := c.Replay(lowest, main); err == nil || again.Fingerprint != report.Fingerprint {
		failure = &Failure{lowest, fmt.Errorf("%w\nand it is %w: a replay gave %v", errors.Unwrap(failure), ErrNondeterministic, err)}
	}
	return report, failure
}

var errReportedToTest = errors.New("the test failed during this run or one beside it; sim.Failf would tell which")

// outranks prefers a failure that is certainly its seed's, and then the lower seed.
func outranks(err error, seed uint64, other error, otherSeed uint64) bool {
	if vague, otherVague := errors.Is(err, errReportedToTest), errors.Is(other, errReportedToTest); vague != otherVague {
		return otherVague
	}
	return seed < otherSeed
}

func logOf(r Report) string {
	if len(r.Log) == 0 {
		return ""
	}
	return "\nlog:\n" + strings.Join(r.Log, "\n")
}

func replayCommand(test string, seed uint64) string {
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(test), "/", "$/^") + "$"
	dir, err := os.Getwd() // go test runs in the package's folder
	if err != nil {
		dir = "."
	}
	return fmt.Sprintf("WEFT_SEED=%d go test -C %s -run %s", seed, shellQuote(dir), shellQuote(pattern))
}

func shellQuote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
