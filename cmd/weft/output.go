package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/weft/weft/internal/plain"
)

// print prints v as JSON if that was asked for, and otherwise calls text.
func (s *session) print(v any, text func(plain.Printer)) error {
	if s.json {
		return s.printJSON(v)
	}
	p := plain.NewPrinter(s.stdout)
	text(p)
	return p.Flush()
}

func (s *session) printJSON(v any) error { return json.NewEncoder(s.stdout).Encode(v) }

// save has write make a file, which only its owner can read. One that is there already
// is replaced only on success. The place is tried first, so that no work is lost to it.
func (s *session) save(name string, write func(io.Writer) error) error {
	if s.isStdout(name) {
		return write(s.stdout)
	}
	if info, err := os.Lstat(name); err == nil && !info.Mode().IsRegular() {
		return saveInPlace(name, write)
	}
	draft, err := os.CreateTemp(filepath.Dir(name), ".weft-*")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", name, errors.Unwrap(err))
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(write(draft), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), name)
}

// saveInPlace writes to a device, to a pipe or through a link, which must all stay what
// they are. A file is cut only afterwards, so a failure before the first byte spares it.
func saveInPlace(name string, write func(io.Writer) error) error {
	out, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if err = write(out); err == nil {
		err = cutHere(out)
	}
	return errors.Join(err, out.Close())
}

func cutHere(f *os.File) error {
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return err
	}
	end, err := f.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	return f.Truncate(end)
}

// isStdout reports whether name is "-", or another name for standard output.
func (s *session) isStdout(name string) bool {
	if f, ok := s.stdout.(*os.File); ok && name != "-" {
		info, err := f.Stat()
		return err == nil && names(name, info)
	}
	return name == "-"
}

func names(name string, file os.FileInfo) bool {
	info, err := os.Stat(name)
	return err == nil && os.SameFile(info, file)
}

// sameFile reports whether two names are of one file, which need not exist yet.
func sameFile(a, b string) bool {
	if info, err := os.Stat(a); err == nil {
		return names(b, info)
	}
	folder, err := os.Stat(filepath.Dir(a))
	return err == nil && names(filepath.Dir(b), folder) && filepath.Base(a) == filepath.Base(b)
}

// refuseOverwrite keeps an export from replacing the file that it is made from.
func refuseOverwrite(output string, operands []string) error {
	if to, err := os.Stat(output); err == nil && len(operands) > 0 && names(operands[0], to) {
		return usagef("%s is the file that is being read; name another", output)
	}
	return nil
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := f.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

// progress shows how much of total has passed, until done is called. Without a
// terminal it prints one line.
func (s *session) progress(doing string, total time.Duration) (done func()) {
	if !isTerminal(s.stderr) {
		fmt.Fprintf(s.stderr, "%s for %v\n", doing, total)
		return func() {}
	}
	quit, gone := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(gone)
		for began := time.Now(); ; {
			fmt.Fprintf(s.stderr, "\r\x1b[K%s %s", doing, progressBar(time.Since(began), total))
			select {
			case <-time.After(100 * time.Millisecond):
			case <-quit:
				fmt.Fprint(s.stderr, "\r\x1b[K")
				return
			}
		}
	}()
	return func() {
		close(quit)
		<-gone
	}
}

func progressBar(passed, total time.Duration) string {
	const width = 30
	passed = min(passed, total)
	filled := int(width * passed / total)
	return fmt.Sprintf("[%s%s] %.1fs of %v", strings.Repeat("#", filled), strings.Repeat("-", width-filled), passed.Seconds(), total)
}

// A period is a flag for a positive duration.
type period time.Duration

func periodFlag(flags *flag.FlagSet, name string, byDefault time.Duration, usage string) *time.Duration {
	flags.Var((*period)(&byDefault), name, usage)
	return &byDefault
}

func (p *period) String() string { return time.Duration(*p).String() }

func (p *period) Set(text string) error {
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		return errors.New("want a duration with its unit, such as 30s or 2m")
	}
	*p = period(d)
	return nil
}
