package testkit

import (
	"os"
	"os/exec"
	"testing"
)

// Go runs the go command in dir, with env added, and returns its output. The test
// is skipped under -short, which is also how the suite runs under an emulator.
func Go(t testing.TB, dir string, env []string, args ...string) string {
	t.Helper()
	if testing.Short() {
		t.Skip("runs the go command")
	}
	cmd := exec.CommandContext(t.Context(), NeedTool(t, "go"), args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("go %v: %v\n%s", args, err, out)
	}
	return string(out)
}

// NeedThorough skips a test that rebuilds the standard library, unless
// WEFT_TEST_THOROUGH is set.
func NeedThorough(t testing.TB) {
	t.Helper()
	if os.Getenv("WEFT_TEST_THOROUGH") == "" {
		t.Skip("slow to build; set WEFT_TEST_THOROUGH=1")
	}
}
