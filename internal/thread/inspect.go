package thread

import (
	"cmp"
	"fmt"
	"io"
	"iter"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/weft/weft/internal/goruntime"
	"github.com/weft/weft/stack"
)

// This file is for those who look at threads from outside.

// Goroutines yields the stand-ins of plain goroutines, and those goroutines. On the
// portable engine some may have ended.
func Goroutines() iter.Seq2[*Thread, goruntime.G] {
	return func(yield func(*Thread, goruntime.G) bool) {
		for _, l := range goruntime.Locals() {
			if t := threadOn((*stack.Host)(l.Value)); t != nil && t.load()&started != 0 && t.Plain() && !yield(t, l.G) {
				return
			}
		}
	}
}

//go:norace
func threadOn(h *stack.Host) *Thread { return of(h) }

// Everyone yields All, and then Goroutines.
func Everyone() iter.Seq[*Thread] {
	return func(yield func(*Thread) bool) {
		for t := range All() {
			if !yield(t) {
				return
			}
		}
		for t := range Goroutines() {
			if !yield(t) {
				return
			}
		}
	}
}

// A Glimpse is one reading of a thread's status.
type Glimpse struct {
	State  State
	Timed  bool          // its wait has a deadline
	Pinned bool          // it waits on its OS thread
	Waited time.Duration // at least
}

// Glimpse samples t at the time now, on GoClock.
func (t *Thread) Glimpse(now int64) Glimpse {
	s := t.load()
	return Glimpse{stateOf(s), Wait(s>>waitShift)&Timed != 0, s&pinned != 0, waited(s, now)}
}

// Parked reports whether the thread was in a wait.
func (g Glimpse) Parked() bool { return g.State != New && g.State != Runnable && g.State != Terminated }

// Resource returns what t is waiting for, if it said.
func (t *Thread) Resource() Resource {
	if b := t.Blocker(); b != nil {
		return b.Resource
	}
	return nil
}

// Watch reports whether t is parked, and if so starts a watch for Undisturbed. Two
// watchers must not overlap.
func (t *Thread) Watch() bool {
	for {
		if s := t.load(); s&parked == 0 || t.swap(s, s|watched) {
			return s&parked != 0
		}
	}
}

// Undisturbed reports whether t has stayed parked since Watch.
func (t *Thread) Undisturbed() bool { return t.load()&watched != 0 }

// publishedID is ID, of a thread that the caller has learned of by a plain read.
//
//go:norace
func (t *Thread) publishedID() uint64 { return t.id }

// Describe names r, in a way that does not change with its state.
func Describe(r Resource) string {
	if t, ok := r.(*Thread); ok {
		return "thread #" + strconv.FormatUint(t.publishedID(), 10)
	}
	return r.String()
}

// listUnseen tells a crash's reader of the threads that have no goroutine.
func listUnseen(w io.Writer) {
	const listed = 10
	total, counts := 0, map[uintptr]int{}
	for t := range All() {
		if t.stack.Frozen() || !t.stack.Started() {
			total++
			counts[t.Entry()]++
		}
	}
	if total == 0 {
		return
	}
	fmt.Fprintf(w, "weft: %d threads are frozen or not yet begun, and Go's report leaves them out:\n", total)
	entries := slices.SortedFunc(maps.Keys(counts), func(a, b uintptr) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b))
	})
	for _, entry := range entries[:min(len(entries), listed)] {
		fmt.Fprintf(w, "\t%d of %s\n", counts[entry], runtime.FuncForPC(entry).Name())
	}
	if len(entries) > listed {
		fmt.Fprintf(w, "\tand those of %d more functions\n", len(entries)-listed)
	}
}
