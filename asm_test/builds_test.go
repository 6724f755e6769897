//go:build linux && (amd64 || arm64)

package asmtest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/weft/weft/internal/testkit"
)

// program builds testdata/program, and returns its path.
func program(t *testing.T, env []string, flags ...string) string {
	binary := filepath.Join(t.TempDir(), "program")
	testkit.Go(t, "", env, append(append([]string{"build", "-o", binary}, flags...), "./testdata/program")...)
	return binary
}

func expectOutput(t *testing.T, cmd *exec.Cmd, wants ...string) {
	t.Helper()
	cmd.Env = append(append(os.Environ(), "WEFT=", "GOCOVERDIR="+t.TempDir()), cmd.Env...)
	out, _ := cmd.CombinedOutput()
	for _, want := range wants {
		if unwanted, negated := strings.CutPrefix(want, "!"); strings.Contains(string(out), unwanted) == negated {
			t.Errorf("want %q in:\n%s", want, out)
		}
	}
}

// withDWARF undoes CI's flags. Delve's builds and two of the build modes then share
// their compiled standard libraries.
var withDWARF = []string{"GOFLAGS="}

func TestBuildModes(t *testing.T) {
	testkit.NeedAssembly(t)
	const locked, ok = "asm locked: true", "\nok\n"
	for name, c := range map[string]struct {
		env, flags, args, wants []string
		rebuildsAll             bool
	}{
		"no cgo":       {env: []string{"CGO_ENABLED=0"}, wants: []string{locked, ok}},
		"stripped":     {flags: []string{"-ldflags=-s -w"}, wants: []string{locked, ok}},
		"cover":        {flags: []string{"-cover"}, wants: []string{locked, ok}},
		"iter.Pull":    {flags: []string{"-tags=pull"}, args: []string{"pull"}, wants: []string{"asm locked: false", "iter.Pull", ok}},
		"stripped PIE": {env: withDWARF, flags: []string{"-buildmode=pie", "-ldflags=-s -w"}, wants: []string{locked, ok}, rebuildsAll: true},
		"cover all":    {flags: []string{"-coverpkg=all"}, wants: []string{ok}, rebuildsAll: true},
		"debugger":     {env: withDWARF, flags: []string{"-gcflags=all=-N -l"}, wants: []string{"portable", "debugger", ok}, rebuildsAll: true},
		"cgocheck2":    {env: []string{"GOEXPERIMENT=cgocheck2"}, wants: []string{"portable", "cgocheck2", ok}, rebuildsAll: true},
		"no race":      {flags: []string{"-race"}, wants: []string{"portable", "-race", ok, "!DATA RACE"}, rebuildsAll: true},
		"planted race": {flags: []string{"-race"}, args: []string{"race"}, wants: []string{"DATA RACE", "main.race.func2"}, rebuildsAll: true},
	} {
		t.Run(name, func(t *testing.T) {
			if c.rebuildsAll {
				testkit.NeedThorough(t)
			}
			expectOutput(t, exec.Command(program(t, c.env, c.flags...), c.args...), c.wants...)
		})
	}
}

func TestForbiddenFallbackIsAnError(t *testing.T) {
	cmd := exec.Command(program(t, nil, "-gcflags=-N"))
	cmd.Env = []string{"WEFT=engine=asm"}
	expectOutput(t, cmd, "engine=asm is set", "!\nok\n")
}

func TestRunsWithLittleAddressSpace(t *testing.T) {
	testkit.NeedAssembly(t)
	binary := program(t, []string{"CGO_ENABLED=0"})
	for _, limit := range []string{"-v 1500000", "-d 500000"} {
		expectOutput(t, exec.Command("sh", "-c", "ulimit "+limit+` && exec "$0"`, binary), "asm", "\nok\n")
	}
}

func TestAnotherModuleCanImport(t *testing.T) {
	root, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/program")); err != nil {
		t.Fatal(err)
	}
	const module = "github.com/weft/weft"
	testkit.Go(t, dir, nil, "mod", "init", "example.com/user")
	testkit.Go(t, dir, nil, "mod", "edit", "-replace", module+"="+root, "-require", module+"@v0.0.0")
	testkit.Go(t, dir, []string{"GOBIN=" + dir}, "install", "-mod=mod", ".", module+"/examples/million")
	expectOutput(t, exec.Command(filepath.Join(dir, "user")), "\nok\n")
	expectOutput(t, exec.Command(filepath.Join(dir, "million"), "-n", "2000"), "virtual threads", "goroutines")
}

func TestDelveStopsInsideAThread(t *testing.T) {
	testkit.NeedAssembly(t)
	testkit.NeedThorough(t)
	dlv := testkit.NeedTool(t, "dlv")
	for engine, flags := range map[string][]string{"asm": {"-buildmode=pie"}, "portable": {"-gcflags=all=-N -l"}} {
		t.Run(engine, func(t *testing.T) {
			cmd := exec.Command(dlv, "exec", "--allow-non-terminal-interactive", program(t, withDWARF, flags...))
			cmd.Env = []string{"XDG_CONFIG_HOME=" + t.TempDir(), "TERM=dumb"}
			cmd.Stdin = strings.NewReader("break main.onThread\ncontinue\nstack\nclearall\ncontinue\nexit\n")
			expectOutput(t, cmd, engine+" locked", "in main.onThread", "in main.main.func1", "thread.Run", "ok\n")
		})
	}
}

// The whole suite runs there in CI. This much shows that the other switch works.
func TestOtherCPUUnderQEMU(t *testing.T) {
	testkit.NeedAssembly(t)
	other := map[string][2]string{"amd64": {"arm64", "aarch64"}, "arm64": {"amd64", "x86_64"}}[runtime.GOARCH]
	qemu := testkit.NeedTool(t, fmt.Sprint("qemu-", other[1]))
	env := []string{"GOARCH=" + other[0], "CGO_ENABLED=0", "WEFT=engine=asm", "WEFT_TEST_EXEC=" + qemu}
	testkit.Go(t, "", env, "test", "-short", "-count=1", "-exec", qemu, ".", "../coro")
}
