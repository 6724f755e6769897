package weft

import "github.com/weft/weft/internal/event"

// An Event is a report from the engine. Besides Kind and Time it has, where they
// apply: Thread (an ID), Name, Carrier, Reason, Operation, Duration, Stack and Err.
type Event = event.Event

// An EventKind says what happened.
type EventKind = event.Kind

// The kinds of event.
const (
	EventThreadStart  = event.ThreadStart  // a thread began to run
	EventThreadEnd    = event.ThreadEnd    // a thread's function ended
	EventSubmitFailed = event.SubmitFailed // a scheduler refused a thread
	EventPinned       = event.Pinned       // a pinned thread waited longer than Config.PinThreshold
	EventHandOver     = event.HandOver     // a thread stopped unseen, or computed past its time slice
	EventDropped      = event.Dropped      // a suspended continuation was collected unclosed
)

// Observe calls fn with each event of the given kinds until stop is called. fn is
// called concurrently, often on the thread concerned, and should be quick.
func Observe(fn func(Event), kinds ...EventKind) (stop func()) {
	if fn == nil || len(kinds) == 0 {
		panic("weft: Observe needs a function and at least one kind of event")
	}
	return event.Observe(fn, kinds...)
}
