package diag_test

import (
	"bufio"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft"
	cgopin "github.com/weft/weft/cgo_pin"
	"github.com/weft/weft/diag"
	"github.com/weft/weft/internal/testkit"
)

func TestSetChangesAllOrNothing(t *testing.T) {
	before := diag.Settings()
	for changes, want := range map[string]string{
		"gogc=50,stackmode=fast":    "want one of throughput",
		"track=all,gogc=-5":         "gogc is",
		"track=all,carriers=77":     "cannot change",
		"gomemlimit=512":            "at least 1MiB",
		"stackbudget=64MB":          "such as 64MiB",
		"verbose=pin+everything":    "joined by +",
		"colour=blue":               "no setting",
		"=on":                       "no key",
		"track=all stackmode=pause": "commas",
	} {
		if err := diag.Set(changes); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", changes, err, want)
		}
	}
	if after := diag.Settings(); !slices.Equal(before, after) {
		t.Errorf("the settings changed from %v to %v", before, after)
	}
	set(t, "gogc", "off")
	set(t, "gomemlimit", "8 GiB")
	if got := diag.Settings(); !slices.Equal(got[len(got)-2:], []diag.Setting{{"gogc", "off", true}, {"gomemlimit", "8589934592", true}}) {
		t.Errorf("got %v", got)
	}
}

func TestSetIgnoresCaseSpacesAndQuotes(t *testing.T) {
	set(t, "gogc", "100")
	set(t, "pinthreshold", "20ms")
	check(t, diag.Set(`" GOGC = '150' , PinThreshold = '5 ms' "`))
	for _, want := range []diag.Setting{{"gogc", "150", true}, {"pinthreshold", "5ms", true}} {
		if got := diag.Settings(); !slices.Contains(got, want) {
			t.Errorf("no %v in %v", want, got)
		}
	}
}

func TestEverySettingIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../docs/configuration.md")
	check(t, err)
	for _, s := range diag.Settings() {
		if !strings.Contains(string(page), "| `"+s.Key+"` |") {
			t.Errorf("no row for %s", s.Key)
		}
	}
}

// awaitLine reads up to a line that has all of wants.
func awaitLine(t *testing.T, lines *bufio.Scanner, wants ...string) {
	t.Helper()
	for lines.Scan() {
		if !slices.ContainsFunc(wants, func(want string) bool { return !strings.Contains(lines.Text(), want) }) {
			return
		}
	}
	t.Fatalf("no line with %q", wants)
}

func pipe(t *testing.T) (*bufio.Scanner, io.Writer) {
	r, w := io.Pipe()
	timeout := time.AfterFunc(testkit.Patience, func() { r.Close() })
	t.Cleanup(func() { timeout.Reset(0) })
	return bufio.NewScanner(r), w
}

func TestVerboseLogsThroughSlog(t *testing.T) {
	if !testkit.Isolated(t, "WEFT=verbose=engine+pin,pinthreshold=1ms") {
		return
	}
	lines, w := pipe(t)
	slog.SetDefault(slog.New(slog.NewTextHandler(w, nil)))
	weft.Virtual().Name("printer\n").Start(func() { cgopin.Do(func() { weft.Sleep(5 * time.Millisecond) }) })
	awaitLine(t, lines, "weft: engine", "name="+weft.Engine().Name)
	awaitLine(t, lines, "weft: pinned", `name="printer\n"`, "operation=weft.Sleep", "TestVerboseLogsThroughSlog")
	check(t, diag.Set("verbose=thread+stack"))
	parked(t, start(t, "", idle))
	awaitLine(t, lines, "weft: thread start", "diag_test.idle")
	if diag.Compact(); testkit.Assembly() {
		awaitLine(t, lines, "weft: sweep", "frozen=1")
	}
}
