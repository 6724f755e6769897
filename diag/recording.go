package diag

import (
	"encoding/json"
	"io"
	"time"
	"unsafe"
)

// A Recording is what a program did for a while.
type Recording struct {
	Process  Info          `json:"process"`
	Start    time.Time     `json:"start"`
	Duration time.Duration `json:"duration"`
	// Overwritten counts the events that the ring had no room to keep.
	Overwritten int64    `json:"overwritten,omitempty"`
	Notes       []string `json:"notes,omitempty"`

	Events []Event  `json:"-"` // in order of At
	CPU    []Sample `json:"-"`
	Gauges []Gauge  `json:"-"`
	// Truncated is set if it was read from a file that was cut short.
	Truncated bool `json:"-"`
}

// An EventKind says what happened.
type EventKind string

// The kinds of event.
const (
	EventStart      EventKind = "start"
	EventEnd        EventKind = "end"
	EventPark       EventKind = "park"       // any wait but for a lock
	EventContention EventKind = "contention" // a wait for a lock
	EventYield      EventKind = "yield"
	EventPin        EventKind = "pin" // a wait on the OS thread, longer than pinthreshold
	EventHandOver   EventKind = "handover"
	EventCollection EventKind = "gc" // Duration is the sum of a cycle's pauses
)

// An Event is one thing that happened. A wait is recorded when it ends.
type Event struct {
	Kind     EventKind     `json:"kind"`
	At       time.Duration `json:"at"` // when it began, after the recording's Start
	Duration time.Duration `json:"duration,omitempty"`
	// Latency is the last part of Duration, when the thread was ready to run.
	Latency time.Duration `json:"latency,omitempty"`
	// Weight is how many events this sample stands for.
	Weight   int    `json:"weight"`
	Thread   uint64 `json:"thread,omitempty"`
	Name     string `json:"name,omitempty"`
	Resource string `json:"resource,omitempty"`
	Holder   uint64 `json:"holder,omitempty"` // of Resource, as the wait began
	Reason   string `json:"reason,omitempty"` // for a pin or a hand-over
	Carrier  string `json:"carrier,omitempty"`
	// Stack is only the thread's function for a start, an end or a hand-over.
	Stack Stack `json:"-"`
}

// A Sample is the CPU time that was spent in one stack.
type Sample struct {
	Count int64         `json:"count"`
	Time  time.Duration `json:"time"`
	Stack Stack         `json:"-"`
}

// A Gauge is a reading of the default scheduler and the heap.
type Gauge struct {
	At        time.Duration `json:"at"`
	Mounted   int           `json:"mounted"`
	Queued    int           `json:"queued"`
	HeapBytes int64         `json:"heapBytes"`
}

type recordingHeader struct {
	signature
	*Recording
}

// A record is a line of a recording after the header. It has one of the fields.
type record struct {
	Stack *stackRecord  `json:"stack,omitempty"`
	Event *eventRecord  `json:"event,omitempty"`
	CPU   *sampleRecord `json:"cpu,omitempty"`
	Gauge *Gauge        `json:"gauge,omitempty"`
	End   bool          `json:"end,omitempty"`

	Format string `json:"format,omitempty"` // only in a header
}

type stackRecord struct {
	ID     int   `json:"id"`
	Frames Stack `json:"frames"`
}

type eventRecord struct {
	Event
	StackID int `json:"stack,omitempty"`
}

type sampleRecord struct {
	Sample
	StackID int `json:"stack,omitempty"`
}

// WriteJSON writes the recording as JSON Lines, which [ReadRecording] reads.
func (r *Recording) WriteJSON(w io.Writer) error {
	out := newJSONWriter(w)
	type identity struct {
		first *Frame
		depth int
	}
	ids := map[identity]int{}
	define := func(s Stack) int {
		key := identity{unsafe.SliceData(s), len(s)}
		if len(s) > 0 && ids[key] == 0 {
			ids[key] = len(ids) + 1
			out.line(record{Stack: &stackRecord{ids[key], s}})
		}
		return ids[key]
	}
	out.line(recordingHeader{signature{recordingFormat, recordingVersion}, r})
	for _, g := range r.Gauges {
		out.line(record{Gauge: &g})
	}
	for _, s := range r.CPU {
		out.line(record{CPU: &sampleRecord{s, define(s.Stack)}})
	}
	for _, e := range r.Events {
		out.line(record{Event: &eventRecord{e, define(e.Stack)}})
	}
	if !r.Truncated {
		out.line(record{End: true})
	}
	return out.close()
}

func readRecording(header []byte, decoder *json.Decoder) (*Recording, error) {
	r := new(Recording)
	if err := json.Unmarshal(header, r); err != nil {
		return nil, formatError("the recording's header is damaged: %v", err)
	}
	stacks := map[int]Stack{0: nil}
	for n := 2; ; n++ {
		var next record
		err := decoder.Decode(&next)
		if err == io.EOF || err == io.ErrUnexpectedEOF {
			r.Truncated = true
			return r, nil
		}
		if err != nil {
			return nil, formatError("record %d is damaged (%v); the lines before it can be read on their own", n, err)
		}
		defined := true
		switch {
		case next.Stack != nil:
			stacks[next.Stack.ID] = next.Stack.Frames
		case next.Event != nil:
			next.Event.Stack, defined = stacks[next.Event.StackID]
			r.Events = append(r.Events, next.Event.Event)
		case next.CPU != nil:
			next.CPU.Stack, defined = stacks[next.CPU.StackID]
			r.CPU = append(r.CPU, next.CPU.Sample)
		case next.Gauge != nil:
			r.Gauges = append(r.Gauges, *next.Gauge)
		case next.Format != "":
			return nil, formatError("record %d begins another file; keep one in each", n)
		case next.End && decoder.More():
			return nil, formatError("there is more after the recording's end; keep one in each file")
		case next.End:
			return r, nil
		}
		if !defined {
			return nil, formatError("record %d has a stack that no earlier one defines", n)
		}
	}
}
