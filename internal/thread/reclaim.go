package thread

import (
	"runtime"
	"slices"
	"weak"

	"github.com/weft/weft/internal/shard"
	"github.com/weft/weft/stack"
)

// A frozen thread that nothing refers to can never be woken, yet the list of live
// threads keeps it. The only test of that is to let go of it and run the collector.

// absent keeps a thread's cell meanwhile. It has not started, so All passes over it.
var absent Thread

// A Suspect is a thread that the list of live threads has let go of.
type Suspect struct {
	thread weak.Pointer[Thread]
	cell   *shard.Cell[Thread]
	id     uint64
	bytes  int64
}

// Suspect lets go of t, which trace has just read and is keeping at rest, frozen.
// Only one goroutine at a time may have suspects, and it must pass them to Reclaim.
func (t *Thread) Suspect(trace *stack.Trace) (s Suspect, ok bool) {
	if t.cell == nil || !t.cell.Replace(t, &absent) {
		return s, false
	}
	return Suspect{weak.Make(t), t.cell, t.id, trace.FrozenBytes}, true
}

// Reclaim runs the collector, lists again the suspects that survive, and calls gone
// with the index of each of the others.
func Reclaim(suspects []Suspect, gone func(i int)) {
	runtime.GC()
	runtime.GC() // for what sync.Pools remembered
	var threads, bytes int64
	// Backwards, since a later suspect may have the cell of one that has ended.
	for i, s := range slices.Backward(suspects) {
		if t := s.thread.Value(); t != nil {
			s.cell.Replace(&absent, t) // fails if t has ended
		} else if s.cell.Replace(&absent, &absent) {
			s.cell.Vacate()
			origins.Delete(s.id)
			threads++
			bytes += s.bytes
			gone(i)
		}
	}
	stack.Collected(threads, bytes)
}
