package goruntime

// LastWait names the way in which the caller, g, has blocked since weft last switched
// to it, or returns "". The runtime leaves the reason in place until the next, so a
// collection can hide one. It leaves out locks, which the runtime and the standard
// library take behind any call.
func (g G) LastWait() string {
	switch g.waitReason() {
	case reasonIO:
		return "package net or os"
	case 14:
		return "time.Sleep"
	case 18:
		return "a select"
	case 19, 20:
		return "a Go channel"
	case 21:
		return "sync.Cond"
	case 25:
		return "sync.WaitGroup"
	}
	return ""
}
