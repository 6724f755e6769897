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
func save(name string, write func(io.Writer) error) error {
	if info, err := os.Lstat(name); err == nil && !info.Mode().IsRegular() { // a device, a pipe or a link
		out, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return err
		}
		return errors.Join(write(out), out.Close())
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

// refuseOverwrite keeps an export from replacing the file that it is made from.
func refuseOverwrite(output string, operands []string) error {
	if to, err := os.Stat(output); err == nil && len(operands) > 0 {
		if from, err := os.Stat(operands[0]); err == nil && os.SameFile(from, to) {
			return usagef("%s is the file that is being read; name another", output)
		}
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
