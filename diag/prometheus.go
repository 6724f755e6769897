package diag

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
)

// MetricsHandler serves this program's metrics in Prometheus's text format. It has no
// access control, and shows no name, label or stack.
func MetricsHandler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		ReadMetrics().WritePrometheus(w)
	})
}

// WritePrometheus writes weft's own figures in Prometheus's text format.
func (m *Metrics) WritePrometheus(w io.Writer) error {
	out := bufio.NewWriter(w)
	// values has one, or else pairs of a label and a value.
	family := func(name, kind, help string, values ...any) {
		fmt.Fprintf(out, "# HELP weft_%s %s\n# TYPE weft_%[1]s %[3]s\n", name, help, kind)
		if len(values) == 1 {
			fmt.Fprintf(out, "weft_%s %v\n", name, values[0])
		}
		for ; len(values) >= 2; values = values[2:] {
			fmt.Fprintf(out, "weft_%s{%s} %v\n", name, values[0], values[1])
		}
	}
	t, l := m.Threads, m.Latency
	family("threads", "gauge", "Live threads by state.",
		`state="runnable"`, t.Runnable, `state="blocked"`, t.Blocked, `state="waiting"`, t.Waiting, `state="timed_waiting"`, t.TimedWaiting)
	family("threads_parked", "gauge", "Threads in any wait.", t.Parked())
	family("threads_mounted", "gauge", "Threads on a carrier of the default scheduler.", m.Mounted)
	family("threads_queued", "gauge", "Threads waiting for a carrier of the default scheduler.", m.Queued)
	family("threads_pinned", "gauge", "Threads waiting on their OS threads.", m.Pinned)
	family("threads_frozen", "gauge", "Threads whose stacks are on the heap.", m.FrozenThreads)
	family("deadlocks", "gauge", "Deadlocked lock chains.", m.Deadlocks)
	family("parallelism", "gauge", "Threads that the default scheduler may mount at once.", m.Parallelism)
	family("carriers", "gauge", "Carriers, busy or idle.", len(m.Carriers))
	family("hosts", "gauge", "Goroutines that stacks take turns on.", m.Hosts)
	family("stack_bytes", "gauge", "Memory of stacks.", `place="resident"`, m.ResidentBytes, `place="frozen"`, m.FrozenBytes)
	family("scheduling_latency_seconds", "gauge", "Time from ready to running, in recent samples.",
		`statistic="median"`, l.Median.Seconds(), `statistic="p99"`, l.P99.Seconds(), `statistic="max"`, l.Max.Seconds())
	family("steals_total", "counter", "Threads that one carrier took from another.", m.Steals)
	family("handovers_total", "counter", "Run queues moved to a new carrier.", m.HandOvers)
	family("pins_total", "counter", "Waits that kept their OS thread.", m.Pins)
	family("freezes_total", "counter", "Stacks moved to the heap.", m.Freezes)
	family("thaws_total", "counter", "Stacks moved back from the heap.", m.Thaws)
	family("dropped_continuations_total", "counter", "Suspended continuations collected unclosed.", m.Dropped)
	return out.Flush()
}
