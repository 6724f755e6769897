package diag

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"runtime/metrics"
	"slices"
	"sync"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/carrier"
	"github.com/weft/weft/internal/chain"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/stack"
)

// Metrics are a sample of the gauges, and of the counters since the program began.
type Metrics struct {
	Time time.Time `json:"time"`
	// Threads counts the virtual and platform threads.
	Threads ThreadCounts `json:"threads"`
	// Deadlocks counts the deadlocked chains.
	Deadlocks int `json:"deadlocks"`
	// Functions are the 20 that the most threads were started with.
	Functions []FunctionCount `json:"functions"`

	// These are the default scheduler's.
	Parallelism int   `json:"parallelism"`
	Mounted     int   `json:"mounted"`
	Queued      int   `json:"queued"`
	Steals      int64 `json:"steals"`
	HandOvers   int64 `json:"handOvers"`
	// Carriers has those of the default scheduler, and of any pool with a live thread.
	Carriers []Carrier `json:"carriers"`
	// Latency is of recent samples, which are taken for two minutes after each reading.
	Latency Latency `json:"latency"`

	Pinned int   `json:"pinned"` // threads that are waiting on their OS threads
	Pins   int64 `json:"pins"`   // such waits that have ended

	Hosts         int   `json:"hosts"`
	FrozenThreads int64 `json:"frozenThreads"`
	ResidentBytes int64 `json:"residentBytes"` // of the hosts' stacks
	FrozenBytes   int64 `json:"frozenBytes"`   // of the frozen threads' stacks, less what they share
	Freezes       int64 `json:"freezes"`
	Thaws         int64 `json:"thaws"`
	Dropped       int64 `json:"dropped"` // continuations collected unclosed

	Goroutines  int64 `json:"goroutines"`
	HeapBytes   int64 `json:"heapBytes"`
	Collections int64 `json:"collections"`
}

// ThreadCounts are threads by state.
type ThreadCounts struct {
	Runnable     int `json:"runnable"`
	Blocked      int `json:"blocked"`
	Waiting      int `json:"waiting"`
	TimedWaiting int `json:"timedWaiting"`
}

// Total returns the sum.
func (c ThreadCounts) Total() int { return c.Runnable + c.Parked() }

// Parked returns how many are in any wait.
func (c ThreadCounts) Parked() int { return c.Blocked + c.Waiting + c.TimedWaiting }

func (c *ThreadCounts) add(s weft.State) {
	switch s {
	case weft.StateRunnable:
		c.Runnable++
	case weft.StateBlocked:
		c.Blocked++
	case weft.StateWaiting:
		c.Waiting++
	case weft.StateTimedWaiting:
		c.TimedWaiting++
	}
}

// A FunctionCount is the threads that were started with one function.
type FunctionCount struct {
	Entry   Frame        `json:"entry"`
	Threads ThreadCounts `json:"threads"`
}

// A Carrier is what one carrier is doing.
type Carrier struct {
	Name   string `json:"name"`
	Idle   bool   `json:"idle"`
	Queued int    `json:"queued"`
	// These are of the thread that is mounted, if any.
	Thread     uint64 `json:"thread,omitempty"`
	ThreadName string `json:"threadName,omitempty"`
	Function   string `json:"function,omitempty"`
}

// ReadMetrics samples this program. It looks at each live thread, so that threads
// need keep no counts, and takes about as long as the collector does to mark them.
func ReadMetrics() *Metrics {
	const mostFunctions = 20
	scheduler, usage, heap := weft.SchedulerStats(), stack.CurrentUsage(), readHeap()
	m := &Metrics{
		Time: time.Now(), Functions: []FunctionCount{}, Carriers: []Carrier{}, Latency: latencies.read(),
		Parallelism: scheduler.Parallelism, Mounted: scheduler.Mounted, Queued: scheduler.Queued,
		Steals: scheduler.Steals, HandOvers: scheduler.HandOvers, Pins: thread.PinnedWaits(),
		Hosts: usage.Hosts, FrozenThreads: usage.FrozenThreads, ResidentBytes: usage.ResidentBytes,
		FrozenBytes: usage.FrozenBytes, Freezes: usage.Freezes, Thaws: usage.Thaws, Dropped: stack.Dropped(),
		Goroutines: heap.goroutines, HeapBytes: heap.bytes, Collections: heap.collections,
	}
	thread.Tick()
	c := takeCensus()
	m.Threads, m.Pinned = c.threads, c.pinned
	m.Deadlocks = countDeadlocks()
	table := newStackTable()
	entries := slices.SortedFunc(maps.Keys(c.byEntry), func(a, b uintptr) int {
		return cmp.Or(c.byEntry[b].Total()-c.byEntry[a].Total(), cmp.Compare(a, b))
	})
	for _, entry := range entries[:min(len(entries), mostFunctions)] {
		m.Functions = append(m.Functions, FunctionCount{table.entry(entry), *c.byEntry[entry]})
	}
	for pool := range c.pools {
		for _, l := range pool.Lanes() {
			entry := Carrier{Name: l.Name, Idle: l.Idle, Queued: l.Queued}
			if t := l.Mounted; t != nil {
				entry.Thread, entry.ThreadName, entry.Function = t.ID(), t.Name(), table.entry(t.Entry()).Function
			}
			m.Carriers = append(m.Carriers, entry)
		}
	}
	slices.SortFunc(m.Carriers, func(a, b Carrier) int { return cmp.Or(len(a.Name)-len(b.Name), cmp.Compare(a.Name, b.Name)) })
	return m
}

// countDeadlocks begins only at threads that others wait for. That finds every cycle,
// and passes over the many that may be queued for one lock.
func countDeadlocks() (n int) {
	holders := func(yield func(*thread.Thread) bool) {
		for t := range thread.Everyone() {
			if r := t.Resource(); r != nil {
				if holder := r.Holder(); holder != nil && !yield(holder) {
					return
				}
			}
		}
	}
	for _, c := range chain.Find(holders) {
		if c.Kind == Deadlocked {
			n++
		}
	}
	return n
}

// A census counts the live threads.
type census struct {
	threads ThreadCounts
	pinned  int
	byEntry map[uintptr]*ThreadCounts
	pools   map[*carrier.Pool]bool
}

var defaultHome = sync.OnceValue(func() *thread.Home {
	return (*thread.Thread)(weft.Virtual().Scheduler(weft.DefaultScheduler()).Unstarted(func() {})).Home()
})

func takeCensus() census {
	c := census{byEntry: map[uintptr]*ThreadCounts{}, pools: map[*carrier.Pool]bool{}}
	var (
		home   *thread.Home
		entry  uintptr
		counts *ThreadCounts
	)
	visit := func(h *thread.Home) {
		if pool, ok := h.Driver.(*carrier.Pool); ok {
			c.pools[pool] = true
		}
		home = h
	}
	visit(defaultHome())
	listing.RLock()
	defer listing.RUnlock()
	for t := range thread.All() {
		g, e := t.Glimpse(0), t.Entry()
		if e == 0 { // it has just ended
			continue
		}
		if t.Home() != home {
			visit(t.Home())
		}
		if e != entry {
			if entry, counts = e, c.byEntry[e]; counts == nil {
				counts = new(ThreadCounts)
				c.byEntry[e] = counts
			}
		}
		counts.add(g.State)
		c.threads.add(g.State)
		if g.Pinned {
			c.pinned++
		}
	}
	return c
}

type heapFigures struct{ bytes, collections, goroutines, mapped int64 }

func readHeap() heapFigures {
	samples := []metrics.Sample{
		{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/cycles/total:gc-cycles"}, {Name: "/sched/goroutines:goroutines"},
		{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	value := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
	return heapFigures{value(0), value(1), value(2), value(3) - value(4)}
}

// Expvar returns the metrics as an expvar.Var:
//
//	expvar.Publish("weft", diag.Expvar())
//
// This package does not import expvar, which would add a page to http.DefaultServeMux.
func Expvar() fmt.Stringer { return metricsVar{} }

type metricsVar struct{}

func (metricsVar) String() string {
	text, _ := json.Marshal(ReadMetrics()) // it has nothing that can fail
	return string(text)
}
