package stack

import (
	"runtime"

	"github.com/weft/weft/internal/goruntime"
)

// This file is the portable engine: a stack with a goroutine of its own, which
// takes turns with its parent over a channel. While it is suspended the goroutine
// holds no pointer to the Stack, so that a dropped one can be counted.

func (s *Stack) startAlone() {
	h := &Host{relay: make(chan order)}
	h.bind(s)
	s.watchForDrop()
	go func() {
		<-h.relay
		h.adopt()
		runContinuation()
	}()
}

func (h *Host) enterAlone(s *Stack, parent *Host, o order) {
	h.context.Handle, h.context.Parent = &s.handle, &parent.context
	h.relay <- o
	<-h.relay
}

func (h *Host) departAlone(state uint32, then func()) {
	h.Parent().arrival = departure{h.context.Handle, state, then}
	h.context.Handle, h.context.Parent = nil, nil
	h.relay <- resume
	for {
		switch <-h.relay {
		case resume:
			return
		case unwind:
			unwindHere()
		case report:
			h.trace = callers()
			h.relay <- resume
		}
	}
}

func (h *Host) endAlone(then func()) {
	s := h.stack()
	s.Body, s.handle.Context = nil, nil
	h.Parent().arrival = departure{&s.handle, done, then}
	goruntime.SetLocal(nil)
	h.relay <- resume
}

// traceAlone asks the goroutine of a stack that the caller has taken for its frames.
func (h *Host) traceAlone() []uintptr {
	h.relay <- report
	<-h.relay
	pcs := h.trace
	h.trace = nil
	return pcs
}

func callers() []uintptr {
	for pcs := make([]uintptr, 64); ; pcs = make([]uintptr, 4*len(pcs)) {
		if n := runtime.Callers(0, pcs); n < len(pcs) {
			return pcs[:n]
		}
	}
}
