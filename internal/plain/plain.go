// Package plain writes reports for terminals, in which users' text stays text.
package plain

import (
	"bufio"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode/utf8"
)

// Text returns s with an escape in place of whatever could move a cursor, begin a
// line or reorder one.
func Text(s string) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !strconv.IsGraphic(r) }) {
		return s
	}
	quoted := strconv.QuoteToGraphic(s)
	return quoted[1 : len(quoted)-1]
}

// A Printer is Fprintf that passes each string argument through Text.
type Printer struct{ out *bufio.Writer }

// NewPrinter returns a printer, which must be flushed.
func NewPrinter(w io.Writer) Printer { return Printer{bufio.NewWriter(w)} }

// Printf prints. Errors are left for Flush.
func (p Printer) Printf(format string, args ...any) {
	for i, arg := range args {
		if v := reflect.ValueOf(arg); v.Kind() == reflect.String {
			args[i] = Text(v.String())
		}
	}
	fmt.Fprintf(p.out, format, args...)
}

// Table lines up the tab-separated columns that rows prints.
func (p Printer) Table(rows func(Printer)) {
	columns := tabwriter.NewWriter(p.out, 0, 0, 2, ' ', 0)
	inner := NewPrinter(columns)
	rows(inner)
	inner.Flush()
	columns.Flush()
}

// Flush returns the first error of any write.
func (p Printer) Flush() error { return p.out.Flush() }

// Duration rounds d to three digits.
func Duration(d time.Duration) time.Duration {
	unit := time.Duration(1)
	for d/unit >= 1000 && unit < time.Second {
		unit *= 10
	}
	return d.Round(unit)
}

// Bytes returns, for example, "1.5 MiB".
func Bytes(n int64) string {
	size, unit := float64(n), ""
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if size < 1024 && size > -1024 {
			break
		}
		size, unit = size/1024, larger
	}
	if unit == "" {
		return fmt.Sprintf("%d B", n)
	}
	return fmt.Sprintf("%.1f %s", size, unit)
}

// Count returns, for example, "1 thread" or "2 threads".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
