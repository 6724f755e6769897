package testkit

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

const childVariable = "WEFT_TEST_CHILD"

// Emulator returns the command that this test binary runs under, from
// WEFT_TEST_EXEC, or nil if it runs natively.
func Emulator() []string { return strings.Fields(os.Getenv("WEFT_TEST_EXEC")) }

// InChild reports whether this process was started by Child for t, or a subtest of it.
func InChild(t testing.TB) bool {
	name := os.Getenv(childVariable)
	return name != "" && (name == t.Name() || strings.HasPrefix(name, t.Name()+"/"))
}

// Child returns a command that runs t alone in a new process, with env added to its
// environment. A WEFT in env adds to the settings that this process has.
func Child(t testing.TB, env ...string) *exec.Cmd {
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	args := append(Emulator(), os.Args[0], "-test.run="+pattern, "-test.v", "-test.timeout=5m", fmt.Sprint("-test.short=", testing.Short()))
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Env = append(os.Environ(), childVariable+"="+t.Name())
	for _, v := range env {
		if settings, ok := strings.CutPrefix(v, "WEFT="); ok {
			v = "WEFT=" + os.Getenv("WEFT") + "," + settings
		}
		cmd.Env = append(cmd.Env, v)
	}
	return cmd
}

// Isolated runs t in a process of its own, for a test that needs other settings or a
// quiet process. It returns true in that process, which is to do the work, and
// false in this one, once it has the verdict.
//
//	if !testkit.Isolated(t, "WEFT=carriers=1") {
//		return
//	}
func Isolated(t testing.TB, env ...string) bool {
	t.Helper()
	if InChild(t) {
		return true
	}
	out, err := Child(t, env...).CombinedOutput()
	switch {
	case err == nil && strings.Contains(string(out), "--- SKIP: "+t.Name()+" "):
		t.Skipf("%s", out)
	case err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()+" "):
		t.Fatalf("%v\n%s", err, out)
	}
	t.Logf("%s", out)
	return false
}

// Crashes runs body in a process of its own, and checks that this fails with each of
// wants in its output.
func Crashes(t testing.TB, env []string, body func(), wants ...string) {
	t.Helper()
	if InChild(t) {
		body()
		return
	}
	out, err := Child(t, env...).CombinedOutput()
	if err == nil {
		t.Fatalf("the process did not fail:\n%s", out)
	}
	for _, want := range wants {
		if !strings.Contains(string(out), want) {
			t.Errorf("no %q in:\n%.4000s", want, out)
		}
	}
}
