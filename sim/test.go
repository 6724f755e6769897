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
		report, err = c.Replay(seed, main) // its failure may have been a divergence
	}
	if f, ok := errors.AsType[*Failure](err); ok {
		t.Fatalf("%v%s\nto replay: %s", err, logOf(report), replayCommand(t.Name(), f.Seed))
	}
}

// Search is Test without a test: it returns the report and the [*Failure] of the
// lowest seed that fails, or a nil error.
func (c Config) Search(main func()) (Report, error) {
	return c.search(main, never)
}

// A search hands out seeds, and keeps the best failure.
type search struct {
	next atomic.Uint64
	stop atomic.Bool

	mu      sync.Mutex
	report  Report
	failure *Failure
}

func (s *search) note(r Report, f *Failure) {
	s.stop.Store(true)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure == nil || f.outranks(s.failure) {
		s.report, s.failure = r, f
	}
}

func (s *search) work(d *watchdog, main func(), testFailed func() bool) {
	for !s.stop.Load() {
		var (
			report Report
			err    error
		)
		seed := s.next.Add(1)
		if seed > uint64(d.config.Seeds) {
			return
		} else if seed%replayEvery == 1 {
			report, err = d.replay(seed, main)
		} else {
			report, err = d.run(seed, nil, main)
		}
		if err != nil {
			s.note(report, err.(*Failure))
		} else if testFailed() {
			s.note(report, &Failure{seed, errReportedToTest})
		}
	}
}

// search stops early if testFailed becomes true.
func (c Config) search(main func(), testFailed func() bool) (Report, error) {
	c = c.prepare(main)
	if testFailed() {
		testFailed = never
	}
	var (
		s       search
		workers sync.WaitGroup
	)
	for range min(cmp.Or(c.Parallel, runtime.GOMAXPROCS(0)), c.Seeds) {
		workers.Go(func() {
			if blocked := c.supervise(func(d *watchdog) { s.work(d, main, testFailed) }); blocked != nil {
				s.note(Report{}, blocked)
			}
		})
	}
	workers.Wait()
	s.mu.Lock()
	report, failure := s.report, s.failure
	s.mu.Unlock()
	if failure == nil {
		return Report{}, nil
	} else if errors.Is(failure, ErrNondeterministic) || testFailed() {
		return report, failure
	}
	// A command that does not replay the failure would waste somebody's day.
	if again, err := c.Replay(failure.Seed, main); err == nil || again.Fingerprint != report.Fingerprint {
		failure = &Failure{failure.Seed, fmt.Errorf("%w\nand it is %w: a replay gave %v", failure.Err, ErrNondeterministic, err)}
	}
	return report, failure
}

func never() bool { return false }

var errReportedToTest = fmt.Errorf("%w: the test failed during this run or one beside it; sim.Failf would tell which", ErrFailed)

// outranks prefers a failure that is certainly its seed's, and then the lower seed.
func (f *Failure) outranks(other *Failure) bool {
	if vague, otherVague := f.Err == errReportedToTest, other.Err == errReportedToTest; vague != otherVague {
		return otherVague
	}
	return f.Seed < other.Seed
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
	command, own := fmt.Sprintf("WEFT_SEED=%d go test -C %s -run %s", seed, shellQuote(dir), shellQuote(pattern)), ""
	for _, arg := range os.Args[1:] {
		if arg == "-test.short" || arg == "-test.short=true" {
			command += " -short"
		} else if strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "-test.") || own != "" && !strings.HasPrefix(arg, "-") {
			own += " " + shellQuote(arg)
		}
	}
	if own != "" {
		command += " -args" + own
	}
	return command
}

func shellQuote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
