package diag

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/weft/weft/internal/plain"
)

// A Report ranks what a recording holds, each list with its costliest first. Counts
// and totals of sampled events are estimates.
type Report struct {
	Process  Info          `json:"process"`
	Start    time.Time     `json:"start"`
	Duration time.Duration `json:"duration"`
	Notes    []string      `json:"notes,omitempty"`

	CPU       time.Duration `json:"cpu"`
	Hot       []HotFunction `json:"hot"`
	Locks     []Cost        `json:"locks"`     // by lock and place
	Pins      []Cost        `json:"pins"`      // by reason and place
	HandOvers []Cost        `json:"handOvers"` // by reason and thread function
	Waits     []Cost        `json:"waits"`     // by operation and place
	Latency   Latency       `json:"latency"`
	Started   int64         `json:"started"`
	Ended     int64         `json:"ended"`
	Collector Cost          `json:"collector"` // its cycles, and their pauses
}

// A HotFunction is the CPU time of one function.
type HotFunction struct {
	Function string        `json:"function"`
	Self     time.Duration `json:"self"`
	Total    time.Duration `json:"total"` // with what it called
}

// A Cost sums like events.
type Cost struct {
	What    string        `json:"what,omitempty"`
	Site    Frame         `json:"site,omitzero"`
	Count   int64         `json:"count"`
	Total   time.Duration `json:"total"`
	Longest time.Duration `json:"longest"`
}

func (c *Cost) add(e *Event) {
	c.Count += int64(e.Weight)
	c.Total += min(e.Duration, (math.MaxInt64-c.Total)/time.Duration(max(e.Weight, 1))) * time.Duration(e.Weight)
	c.Longest = max(c.Longest, e.Duration)
}

// A ranking is keyed by costs that have only What and Site.
type ranking map[Cost]*Cost

func (r ranking) add(what string, e *Event) {
	key := Cost{What: what, Site: e.Stack.Site()}
	if r[key] == nil {
		r[key] = new(key)
	}
	r[key].add(e)
}

func (r ranking) sorted() []Cost {
	costs := []Cost{}
	for _, c := range r {
		costs = append(costs, *c)
	}
	slices.SortFunc(costs, func(a, b Cost) int {
		return cmp.Or(cmp.Compare(b.Total, a.Total), cmp.Compare(b.Count, a.Count), cmp.Compare(a.What, b.What), cmp.Compare(a.Site.Function, b.Site.Function), a.Site.Line-b.Site.Line)
	})
	return costs
}

// Report analyses r.
func (r *Recording) Report() *Report {
	report := &Report{Process: r.Process, Start: r.Start, Duration: r.Duration, Notes: slices.Clone(r.Notes)}
	if r.Truncated {
		report.Notes = append(report.Notes, "The file was cut short. This is what it holds.")
	}
	if r.Overwritten > 0 {
		report.Notes = append(report.Notes, fmt.Sprintf("The ring overwrote the oldest %d events, which are not counted.", r.Overwritten))
	}
	locks, pins, handOvers, waits := ranking{}, ranking{}, ranking{}, ranking{}
	var latencies []weighted
	unknown := map[EventKind]int{}
	for i := range r.Events {
		e := &r.Events[i]
		switch e.Kind {
		case EventStart:
			report.Started += int64(e.Weight)
		case EventEnd:
			report.Ended += int64(e.Weight)
		case EventContention:
			locks.add(e.Resource, e)
		case EventPin:
			pins.add(e.Stack.Operation()+" under "+e.Reason, e)
		case EventHandOver:
			handOvers.add(e.Reason, e)
		case EventPark:
			waits.add(e.Stack.Operation(), e)
		case EventCollection:
			report.Collector.add(e)
		case EventYield:
		default:
			unknown[e.Kind]++
		}
		if e.Latency > 0 {
			latencies = append(latencies, weighted{e.Latency, e.Weight})
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(unknown)) {
		report.Notes = append(report.Notes, fmt.Sprintf("This release does not know the kind %q, and leaves out its %s.", kind, plain.Count(unknown[kind], "event")))
	}
	report.Locks, report.Pins, report.HandOvers, report.Waits = locks.sorted(), pins.sorted(), handOvers.sorted(), waits.sorted()
	report.Latency = latencyOf(latencies)
	report.CPU, report.Hot = hotFunctions(r.CPU)
	return report
}

func hotFunctions(samples []Sample) (cpu time.Duration, hot []HotFunction) {
	byName := map[string]HotFunction{}
	for _, s := range samples {
		cpu += s.Time
		counted := map[string]bool{} // recursion counts once
		for depth, f := range s.Stack {
			if counted[f.Function] {
				continue
			}
			h := byName[f.Function]
			if h.Function, h.Total = f.Function, h.Total+s.Time; depth == 0 {
				h.Self += s.Time
			}
			byName[f.Function], counted[f.Function] = h, true
		}
	}
	return cpu, orEmpty(slices.SortedFunc(maps.Values(byName), func(a, b HotFunction) int {
		return cmp.Or(cmp.Compare(b.Self, a.Self), cmp.Compare(b.Total, a.Total), cmp.Compare(a.Function, b.Function))
	}))
}

// String returns the report as text, with the first ten of each list.
func (r *Report) String() string {
	var b strings.Builder
	r.WriteText(&b, 10)
	return b.String()
}

// WriteText writes the report for a person. A positive limit is the most rows in a list.
func (r *Report) WriteText(w io.Writer, limit int) error {
	p, round := plain.NewPrinter(w), plain.Duration
	limit = cmp.Or(max(limit, 0), math.MaxInt)
	p.Printf("Recording of %s: %v from %s\n", r.Process.String(), round(r.Duration), r.Start.Format(time.RFC3339))
	printNotes(p, r.Notes)
	p.Printf("Threads:    %d started, %d ended\n", r.Started, r.Ended)
	p.Printf("Latency:    median %v, 99th percentile %v, longest %v\n", round(r.Latency.Median), round(r.Latency.P99), round(r.Latency.Max))
	p.Printf("Collector:  %s, paused %v in all, longest %v\n", plain.Count(r.Collector.Count, "cycle"), round(r.Collector.Total), round(r.Collector.Longest))
	p.Printf("CPU:        %v\n", round(r.CPU))
	if len(r.Hot) > 0 {
		p.Printf("\nHot functions:\n")
		p.Table(func(p plain.Printer) {
			p.Printf("  SELF\tWITH CALLEES\tFUNCTION\n")
			percent := func(d time.Duration) float64 { return 100 * float64(d) / float64(max(r.CPU, 1)) }
			for _, h := range r.Hot[:min(len(r.Hot), limit)] {
				p.Printf("  %.1f%%\t%.1f%%\t%s\n", percent(h.Self), percent(h.Total), Frame{Function: h.Function}.name())
			}
		})
	}
	printCosts(p, "Contended locks", r.Locks, limit)
	printCosts(p, "Pins", r.Pins, limit)
	printCosts(p, "Hand-overs", r.HandOvers, limit)
	printCosts(p, "Waits", r.Waits, limit)
	return p.Flush()
}

func printCosts(p plain.Printer, title string, costs []Cost, limit int) {
	if len(costs) == 0 {
		p.Printf("\n%s: none\n", title)
		return
	}
	p.Printf("\n%s:\n", title)
	p.Table(func(p plain.Printer) {
		p.Printf("  TOTAL\tCOUNT\tLONGEST\tWHAT\tWHERE\n")
		for _, c := range costs[:min(len(costs), limit)] {
			p.Printf("  %v\t%d\t%v\t%s\t%v\n", plain.Duration(c.Total), c.Count, plain.Duration(c.Longest), c.What, c.Site)
		}
	})
	printRest(p, "  ", len(costs)-limit)
}
