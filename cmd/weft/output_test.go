package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft/weft/diag"
)

func TestFailureSparesALinksTarget(t *testing.T) {
	listen(t)
	kept, link := filepath.Join(t.TempDir(), "kept"), filepath.Join(t.TempDir(), "link")
	old := strings.Repeat("precious", 1<<17) // longer than what replaces it
	check(t, os.WriteFile(kept, []byte(old), 0o666))
	if err := os.Symlink(kept, link); err != nil {
		t.Skip(err)
	}
	weftRun(t.Context(), "record", "-for", "11m", "-o", link)
	if text, _ := os.ReadFile(kept); string(text) != old {
		t.Errorf("a failed recording left %.20q in place of the file", text)
	}
	weftOK(t, "dump", savedDump, "-o", link)
	weftOK(t, "locks", kept)
}

func TestOneFileForTwoOutputsIsRefused(t *testing.T) {
	folder := t.TempDir()
	for _, names := range [][2]string{{folder + "/out", folder + "/./out"}, {"-", "-"}} {
		if status, _, stderr := weftRun(t.Context(), "dump", savedDump, "-o", names[0], "-pprof", names[1]); status != 2 {
			t.Errorf("%s: status %d: %s", names, status, stderr)
		}
	}
}

func TestDashIsStandardOutput(t *testing.T) {
	listen(t)
	t.Chdir(t.TempDir())
	for _, args := range [][]string{{"dump", "-o", "-"}, {"record", "-for", "1ms", "-o", "-"}} {
		if _, err := diag.Read(strings.NewReader(weftOK(t, args...))); err != nil {
			t.Errorf("weft %s: %v", args, err)
		}
	}
}

func TestRecordingToRedirectedOutputIsReadable(t *testing.T) {
	listen(t)
	stdout, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
	check(t, err)
	defer stdout.Close()
	link := filepath.Join(t.TempDir(), "link") // as /dev/stdout is
	if err := os.Symlink(stdout.Name(), link); err != nil {
		t.Skip(err)
	}
	var stderr strings.Builder
	if run(context.Background(), []string{"record", "-for", "1ms", "-o", link}, stdout, &stderr) != 0 {
		t.Fatal(&stderr)
	}
	weftOK(t, "report", stdout.Name())
}
