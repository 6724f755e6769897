package weft

import (
	"context"
	"log/slog"
	"runtime"
	"sync/atomic"

	"github.com/weft/weft/internal/config"
	"github.com/weft/weft/internal/event"
	"github.com/weft/weft/internal/goruntime"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/stack"
)

// logBacklog is how many events may wait to be logged. Any more are counted.
const logBacklog = 1024

var verboseTopics = map[string][]event.Kind{
	"thread":   {event.ThreadStart, event.ThreadEnd, event.SubmitFailed},
	"pin":      {event.Pinned},
	"handover": {event.HandOver},
	"stack":    {event.Sweep, event.Dropped},
}

func init() {
	verbose, stop := "off", func() {}
	config.OnChange(func(c *Config) {
		if c.Verbose == verbose {
			return
		}
		stop()
		verbose, stop = c.Verbose, startLogging(c)
	})
}

// startLogging logs on a goroutine of its own, since a handler may block, or use weft.
func startLogging(c *Config) (stop func()) {
	var kinds []event.Kind
	for topic, ofTopic := range verboseTopics {
		if config.Logs(c, topic) {
			kinds = append(kinds, ofTopic...)
		}
	}
	var skipped atomic.Int64
	events, stopped := make(chan Event, logBacklog), make(chan struct{})
	unobserve := event.Observe(func(e Event) {
		select {
		case events <- e:
		default:
			skipped.Add(1)
		}
	}, kinds...)
	log := func() {
		if config.Logs(c, "engine") {
			e := Engine()
			slog.Info("weft: engine", "name", e.Name, "reason", e.Reason, "poller", e.Poller, "locked", e.Locked, "stackmode", c.StackMode)
		}
		for len(kinds) > 0 {
			select {
			case e := <-events:
				logEvent(e, skipped.Swap(0))
			case <-stopped:
				return
			}
		}
	}
	goruntime.Unattached(func() { go log() })
	return func() {
		unobserve()
		close(stopped)
	}
}

func logEvent(e Event, skipped int64) {
	var function, at string
	if e.Entry != 0 {
		function = runtime.FuncForPC(e.Entry).Name()
	}
	for _, f := range stack.Frames(e.Stack) {
		if at == "" && !thread.InLibrary(f.Function, f.File) {
			at = f.Function
		}
	}
	var attrs []slog.Attr
	attrs = unlessZero(attrs, "thread", e.Thread)
	attrs = unlessZero(attrs, "name", e.Name)
	attrs = unlessZero(attrs, "function", function)
	attrs = unlessZero(attrs, "carrier", e.Carrier)
	attrs = unlessZero(attrs, "reason", e.Reason)
	attrs = unlessZero(attrs, "operation", e.Operation)
	attrs = unlessZero(attrs, "at", at)
	attrs = unlessZero(attrs, "duration", e.Duration)
	attrs = unlessZero(attrs, "frozen", e.Frozen)
	attrs = unlessZero(attrs, "retired", e.Retired)
	attrs = unlessZero(attrs, "skipped", skipped)
	if e.Err != nil {
		attrs = append(attrs, slog.Any("error", e.Err))
	}
	slog.LogAttrs(context.Background(), slog.LevelInfo, "weft: "+e.Kind.String(), attrs...)
}

func unlessZero[T comparable](attrs []slog.Attr, key string, value T) []slog.Attr {
	var zero T
	if value == zero {
		return attrs
	}
	return append(attrs, slog.Any(key, value))
}
