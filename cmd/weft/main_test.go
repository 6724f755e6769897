package main

import (
	"bytes"
	"context"
	"encoding/json"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/weft/weft"
	"github.com/weft/weft/diag"
	"github.com/weft/weft/internal/testkit"
)

const (
	savedDump      = "../../diag/testdata/dump-v1.json"
	savedRecording = "../../diag/testdata/recording-v1.jsonl"
)

// The tests, and what they start, see only sockets of their own.
func TestMain(m *testing.M) {
	folder, err := os.MkdirTemp("", "weft")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)
	os.Setenv("WEFT", os.Getenv("WEFT")+",diagdir="+folder)
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func weftRun(ctx context.Context, args ...string) (status int, stdout, stderr string) {
	var out, errs bytes.Buffer
	status = run(ctx, args, &out, &errs)
	return status, out.String(), errs.String()
}

func weftOK(t *testing.T, args ...string) string {
	t.Helper()
	status, stdout, stderr := weftRun(t.Context(), args...)
	if status != 0 {
		t.Fatalf("weft %s: status %d: %s", args, status, stderr)
	}
	return stdout
}

func missing(out string, wants []string) (absent []string) {
	for _, want := range wants {
		if !strings.Contains(out, want) {
			absent = append(absent, want)
		}
	}
	return absent
}

func prints(t *testing.T, out string, wants ...string) {
	t.Helper()
	if absent := missing(out, wants); absent != nil {
		t.Errorf("no %q in:\n%s", absent, out)
	}
}

// listen makes this process the program to diagnose.
func listen(t *testing.T) (pid string, e *diag.Endpoint) {
	e, err := diag.Listen()
	check(t, err)
	t.Cleanup(func() { e.Close() })
	return strconv.Itoa(os.Getpid()), e
}

func TestEveryCommandPrintsJSON(t *testing.T) {
	pid, _ := listen(t)
	file := filepath.Join(t.TempDir(), "r.jsonl")
	for _, args := range [][]string{
		{}, {"list"}, {"dump"}, {"locks", pid}, {"top", "-every=100ms"}, {"record", "-for", "1ms", "-o", file}, {"report", file},
		{"leaks", "-for=1ms"}, {"set"}, {"compact"}, {"metrics"}, {"doctor"},
	} {
		if out := weftOK(t, append([]string{"--json"}, args...)...); !json.Valid([]byte(out)) {
			t.Errorf("weft %s --json printed %s", args, out)
		}
	}
}

func TestProgramByIDNameOrSocket(t *testing.T) {
	pid, e := listen(t)
	const name = "evil\x1b[2J\nname"
	th := weft.Virtual().Name(name).Start(func() { weft.Sleep(time.Hour) })
	defer th.Join()
	defer th.Interrupt()
	for _, operand := range []string{pid, filepath.Base(os.Args[0]), e.Path()} {
		prints(t, weftOK(t, "dump", operand), `"evil\x1b[2J\nname"`)
	}
}

func TestSet(t *testing.T) {
	pid, _ := listen(t)
	defer weftOK(t, "set", "pinthreshold=20ms,stackbudget=0")
	weftOK(t, "set", pid, "pinthreshold=5ms", "stackbudget=1m")
	for _, want := range []diag.Setting{{Key: "pinthreshold", Value: "5ms", Live: true}, {Key: "stackbudget", Value: "1048576", Live: true}} {
		if got := diag.Settings(); !slices.Contains(got, want) {
			t.Errorf("no %v in %v", want, got)
		}
	}
}

func TestMistakesAreExplained(t *testing.T) {
	fails := func(wantStatus int, want string, args ...string) {
		t.Helper()
		if status, stdout, stderr := weftRun(t.Context(), args...); status != wantStatus || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("weft %s: status %d, %q and %q; want %d and %q", args, status, stdout, stderr, wantStatus, want)
		}
	}
	fails(1, "nothing is listening", "dump")
	fails(1, "has no endpoint", "dump", strconv.Itoa(os.Getpid()))
	listen(t)
	fails(2, "no command", "dumb")
	fails(2, "not defined: -bogus", "dump", "-bogus")
	fails(2, "one argument too many", "dump", "a", "b")
	fails(2, "is empty", "compact", "")
	fails(2, "with its unit", "record", "-for", "10")
	fails(2, "KEY=VALUE", "set", "track=all", "verbose")
	fails(2, "needs a recording", "report")
	fails(2, "is being read", "report", savedRecording, "-pprof", savedRecording)
	fails(1, "no program named", "top", "nobody")
	fails(1, "nowhere.json", "dump", "nowhere.json")
	fails(1, "neither a weft recording nor a dump", "report", "main.go")
	fails(1, "a dump, not a recording", "report", savedDump)
	fails(1, "cannot change in a running program", "set", "carriers=77")
	fails(1, "cannot write", "record", "-o", filepath.Join(t.TempDir(), "no", "such"))
	fails(1, "not a loopback address", "console", savedDump, "-listen", "example.invalid:0")

	kept := filepath.Join(t.TempDir(), "kept")
	check(t, os.WriteFile(kept, []byte("precious"), 0o666))
	fails(1, "at most 10m", "record", "-for", "11m", "-o", kept)
	if text, _ := os.ReadFile(kept); string(text) != "precious" {
		t.Errorf("a failed recording left %q in place of the file", text)
	}
}

func TestInterruptedRecordingIsKept(t *testing.T) {
	pid, _ := listen(t)
	file := filepath.Join(t.TempDir(), "r.jsonl")
	ctx, interrupt := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer interrupt()
	if status, _, stderr := weftRun(ctx, "record", pid, "-for", "10m", "-o", file); status != 0 {
		t.Fatal(stderr)
	}
	if r, err := readFile(file, diag.ReadRecording); err != nil || r.Truncated || r.Duration > testkit.Patience {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestInterruptEndsAWait(t *testing.T) {
	pid, _ := listen(t)
	silent, w, err := os.Pipe()
	check(t, err)
	defer w.Close()
	defer time.AfterFunc(testkit.Patience, func() { w.Close() }).Stop()
	defer func(stdin *os.File) { os.Stdin = stdin }(os.Stdin)
	os.Stdin = silent
	for _, args := range [][]string{{"leaks", pid, "-for", "10m"}, {"dump", "-"}, {"report", "-"}, {"console", "-"}} {
		ctx, interrupt := context.WithTimeout(t.Context(), 20*time.Millisecond)
		if status, _, stderr := weftRun(ctx, args...); status != 1 || !strings.HasSuffix(stderr, "weft: interrupted\n") {
			t.Errorf("weft %s: status %d: %s", args, status, stderr)
		}
		interrupt()
	}
}

func TestSavedFiles(t *testing.T) {
	prints(t, weftOK(t, "locks", savedDump), "1 deadlock", `"checkout" waits for`)
	prints(t, weftOK(t, "report", savedRecording), "Hot functions", "main.printLabels")
	for command, file := range map[string]string{"dump": savedDump, "report": savedRecording} {
		out := filepath.Join(t.TempDir(), "profile")
		weftOK(t, command, file, "-pprof", out)
		if p, err := readFile(out, profile.Parse); err != nil || len(p.Sample) == 0 {
			t.Errorf("%s exported %v, %v", command, p, err)
		}
	}
}

func TestDoctorAndHelp(t *testing.T) {
	e := weft.Engine()
	prints(t, weftOK(t, "doctor"), "engine", e.Name, e.Reason, e.Poller)
	for _, c := range commands {
		prints(t, weftOK(t, "help"), "weft "+c.name)
		prints(t, weftOK(t, "help", c.name), c.about, "-json")
	}
}

func TestHelpForHelp(t *testing.T) {
	for _, args := range [][]string{{"help", "help"}, {"help", "-h"}, {"help", "--json"}, {"--json", "help"}} {
		prints(t, weftOK(t, args...), "weft doctor")
	}
	prints(t, weftOK(t, "--json", "help", "dump"), "-pprof")
}

func TestProgressBar(t *testing.T) {
	prints(t, progressBar(time.Second, 10*time.Second), "[###---", "1.0s of 10s")
	prints(t, progressBar(time.Hour, time.Second), "###] 1.0s of 1s")
}
