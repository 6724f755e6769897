// Package layering holds the module to its architecture: the direction of imports,
// the modules that users link, the home of runtime knowledge, and what is inlined.
package layering

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/internal/testkit"
)

const module, root = "github.com/weft/weft", "../.."

// layers returns the rows of the table in docs/architecture.md, top first.
func layers(t *testing.T) (rows [][]string) {
	page, err := os.ReadFile(filepath.Join(root, "docs/architecture.md"))
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(page), "| Packages |")
	table, _, _ = strings.Cut(table, "\n\n")
	for _, line := range strings.Split(table, "\n")[2:] {
		var row []string
		for _, name := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(strings.Split(line, "|")[1], -1) {
			row = append(row, name[1])
		}
		rows = append(rows, row)
	}
	return rows
}

func short(path string) string {
	if path == module {
		return "weft"
	}
	return strings.TrimPrefix(path, module+"/")
}

// entryOf returns the row and the name under which a package is listed: its own, or
// that of the nearest folder above it.
func entryOf(rows [][]string, path string) (row int, name string) {
	for name = short(path); name != "."; name = filepath.ToSlash(filepath.Dir(name)) {
		if row = slices.IndexFunc(rows, func(r []string) bool { return slices.Contains(r, name) }); row >= 0 {
			return row, name
		}
	}
	return -1, ""
}

func TestImportsPointDownTheArchitecturePage(t *testing.T) {
	rows := layers(t)
	for line := range strings.Lines(testkit.Go(t, root, nil, "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")) {
		paths := strings.Fields(line)
		from, name := entryOf(rows, paths[0])
		if from < 0 {
			t.Errorf("%s is not on the page", paths[0])
			continue
		}
		for _, imported := range paths[1:] {
			if to, other := entryOf(rows, imported); strings.HasPrefix(imported, module) && other != name && to <= from {
				t.Errorf("%s imports %s, which is not below it", short(paths[0]), short(imported))
			}
		}
	}
}

func TestUsersLinkFewModules(t *testing.T) {
	allowed := []string{module, "golang.org/x/sys", "golang.org/x/arch", "github.com/klauspost/cpuid/v2"}
	args := []string{"list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", ".", "./coro", "./cgo_pin", "./wsync", "./task", "./sim", "./wnet/...", "./wos"}
	for linked := range strings.FieldsSeq(testkit.Go(t, root, nil, args...)) {
		if !slices.Contains(allowed, linked) {
			t.Error("users link", linked)
		}
	}
}

func TestOnlyGoruntimeUsesLinkname(t *testing.T) {
	files, uses := os.DirFS(root), 0
	err := fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") {
			return err
		}
		text, err := fs.ReadFile(files, name)
		if strings.Contains(string(text), "\n//go:linkname") {
			if uses++; !strings.HasPrefix(name, "internal/goruntime/") {
				t.Error(name)
			}
		}
		return err
	})
	if err != nil || uses == 0 {
		t.Error(err, uses)
	}
}

// A call that is not inlined has to return, and a return just after a switch is
// mispredicted: that would triple the time of a round trip.
func TestSwitchesAreInlined(t *testing.T) {
	testkit.NeedAssembly(t)
	out := testkit.Go(t, root, nil, "build", "-o", os.DevNull, "-gcflags=-m", "./bench")
	for _, fn := range []string{`coro.\(\*Continuation\).Run`, `coro.Yield`, `coro.\(\*Coroutine\[.*\]\).Resume`, `coro.\(\*Yielder\[.*\]\).Yield`, `weft.Park`} {
		if !regexp.MustCompile(`inlining call to ` + fn + `\n`).MatchString(out) {
			t.Error(fn, "is not inlined")
		}
	}
}
