package diag_test

import (
	"bytes"
	"crypto/sha256"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft"
	cgopin "github.com/weft/weft/cgo_pin"
	"github.com/weft/weft/diag"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/wsync"
)

func TestQuietProgramIsRecordedInFull(t *testing.T) {
	set(t, "pinthreshold", "1ms")
	recorder := diag.StartRecording(diag.RecordOptions{NoCPU: true})
	var mutex wsync.Mutex
	mutex.Lock()
	th := weft.Virtual().Name("worker").Start(func() {
		mutex.Lock()
		defer mutex.Unlock()
		cgopin.Do(idle)
		weft.Yield()
	})
	parked(t, th)
	mutex.Unlock()
	testkit.Eventually(t, "the worker waits, pinned", func() bool { return th.State() == weft.StateWaiting })
	time.Sleep(2 * time.Millisecond)
	th.Interrupt()
	check(t, th.Join())
	runtime.GC()
	r := recorder.Stop()
	if r != recorder.Stop() {
		t.Error("a second Stop gave another recording")
	}

	var kinds []diag.EventKind
	for _, e := range r.Events {
		if e.Thread == th.ID() && e.Kind != diag.EventHandOver && e.Weight == 1 && e.Name == "worker" {
			kinds = append(kinds, e.Kind)
		}
		if e.Kind == diag.EventContention && (e.Holder != weft.Current().ID() || e.Latency <= 0 || e.Latency > e.Duration) {
			t.Errorf("got %+v", e)
		}
	}
	slices.Sort(kinds)
	if got, want := slices.Compact(kinds), []diag.EventKind{"contention", "end", "park", "pin", "start", "yield"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	report := r.Report()
	if report.Collector.Count == 0 || len(report.Locks) != 1 || len(report.Pins) != 1 || report.Pins[0].Longest < time.Millisecond || len(r.Gauges) == 0 {
		t.Fatalf("got %+v", report)
	}
	contains(t, report.Locks[0].What+report.Locks[0].Site.Function, "wsync.Mutex", "RecordedInFull")
}

func TestHandOverIsRecorded(t *testing.T) {
	testkit.NeedAssembly(t)
	testkit.Eventually(t, "a hand-over is recorded", func() bool {
		recorder := diag.StartRecording(diag.RecordOptions{NoCPU: true})
		weft.Go(func() { time.Sleep(10 * time.Millisecond) }).Join()
		return len(recorder.Stop().Report().HandOvers) > 0
	})
}

func TestBusyProgramIsSampledWithoutBias(t *testing.T) {
	recorder := diag.StartRecording(diag.RecordOptions{NoCPU: true, Events: 1 << 20})
	const threads = 1000
	yields := testkit.Scale(300, 50)
	var all wsync.WaitGroup
	for range threads {
		all.Go(func() {
			for range yields {
				weft.Yield()
			}
		})
	}
	all.Wait()
	samples, estimate := 0, 0
	for _, e := range recorder.Stop().Events {
		if e.Kind == diag.EventYield {
			samples, estimate = samples+1, estimate+e.Weight
		}
	}
	// The standard error is about an eighth.
	if want := threads * yields; estimate < want/3 || estimate > 2*want || samples == want {
		t.Errorf("%d samples estimate %d yields of %d", samples, estimate, want)
	}
}

//go:noinline
func yieldLast() { weft.Yield() }

func TestRingKeepsTheNewest(t *testing.T) {
	if !testkit.Isolated(t) { // other tests' threads may still be ending
		return
	}
	recorder := diag.StartRecording(diag.RecordOptions{NoCPU: true, Events: 4})
	for range 9 {
		weft.Yield()
	}
	yieldLast()
	r := recorder.Stop()
	kept := slices.DeleteFunc(r.Events, func(e diag.Event) bool { return e.Kind == diag.EventCollection })
	if len(kept) != 4 || r.Overwritten != 6 || !strings.HasSuffix(kept[3].Stack.Site().Function, "yieldLast") {
		t.Errorf("kept %+v and overwrote %d", kept, r.Overwritten)
	}
}

func TestRecordingGoesOnIfTheProfilerIsTaken(t *testing.T) {
	if pprof.StartCPUProfile(io.Discard) == nil {
		defer pprof.StopCPUProfile()
	}
	contains(t, diag.StartRecording(diag.RecordOptions{}).Stop().Report().String(), "no CPU samples")
	if pprof.StartCPUProfile(io.Discard) == nil {
		t.Error("Stop stopped another's profile")
	}
}

//go:noinline
func burn() (digest [32]byte) {
	for range 100_000 {
		digest = sha256.Sum256(digest[:])
	}
	return digest
}

func TestCPUSamplesServeProfileGuidedOptimisation(t *testing.T) {
	if testing.Short() || len(testkit.Emulator()) > 0 {
		t.Skip("runs the go tool")
	}
	var r *diag.Recording
	testkit.Eventually(t, "the hot function is sampled", func() bool {
		recorder := diag.StartRecording(diag.RecordOptions{})
		weft.Go(func() {
			for range 5 {
				burn()
			}
		}).Join()
		r = recorder.Stop()
		return slices.ContainsFunc(r.Report().Hot, func(h diag.HotFunction) bool { return strings.Contains(h.Function, "sha256.block") })
	})
	var saved, exported bytes.Buffer
	check(t, r.WriteJSON(&saved))
	r, err := diag.ReadRecording(&saved)
	check(t, err)
	check(t, r.WriteProfile(&exported))
	file := filepath.Join(t.TempDir(), "default.pgo")
	check(t, os.WriteFile(file, exported.Bytes(), 0o666))
	// This is what go build -pgo runs, and it lists the calls that the compiler may inline.
	edges, err := exec.Command(testkit.NeedTool(t, "go"), "tool", "preprofile", "-i", file).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, edges)
	}
	contains(t, string(edges), "GO PREPROFILE", "sha256.block")
}

func TestIdleDiagnosticsDoNotAllocate(t *testing.T) {
	testkit.NeedAssembly(t)
	if !testkit.Isolated(t) {
		return
	}
	diag.StartRecording(diag.RecordOptions{NoCPU: true}).Stop()
	weft.Go(func() {
		if n := testing.AllocsPerRun(1000, weft.Yield); n != 0 {
			t.Errorf("a yield after a recording allocates %v times", n)
		}
	}).Join()
}
