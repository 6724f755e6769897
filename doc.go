// Package weft provides virtual threads: threads that cost a few hundred bytes
// while they wait, and some tens of nanoseconds to start or switch.
//
//	t := weft.Go(func() { weft.Sleep(time.Second) })
//	t.Join()
//
// A virtual thread is a continuation (see package coro) and a scheduler. The
// default scheduler runs threads on a few carriers, which are locked OS threads. A
// thread that waits in one of weft's functions unmounts, and its carrier switches
// straight to the next. A thread may also block in any of Go's own ways; it then
// goes on as an ordinary goroutine, and the others move to a fresh carrier.
//
// Everything here also works from a plain goroutine. Misuse panics, an expected
// failure is an error, and each interruptible wait has a form that takes a context.
//
// Where weft cannot be certain of the Go runtime, threads are ordinary goroutines
// behind the same API. [Engine] says which engine is in use, and why.
package weft
