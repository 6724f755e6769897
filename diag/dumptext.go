package diag

import (
	"cmp"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/weft/weft/internal/plain"
)

// String returns the whole dump as text.
func (d *Dump) String() string {
	var b strings.Builder
	d.WriteText(&b, 0)
	return b.String()
}

// WriteText writes the dump for a person: the chains, the tree of scopes and
// executors, and the threads grouped by stack. A positive limit is the most items
// in any one list. Control characters in names and labels are escaped.
func (d *Dump) WriteText(w io.Writer, limit int) error {
	p := plain.NewPrinter(w)
	limit = cmp.Or(max(limit, 0), math.MaxInt)
	d.printHeading(p)
	d.printChains(p, limit, false)
	d.printContainers(p, limit)

	members := map[*Group][]*Thread{}
	for i := range d.Threads {
		if t := &d.Threads[i]; len(members[t.Group]) < limit {
			members[t.Group] = append(members[t.Group], t)
		}
	}
	for _, g := range d.Groups {
		noun := string(g.Kind) + " thread"
		if g.Kind == Goroutine {
			noun = "goroutine"
		}
		p.Printf("\n%s, %s:\n", plain.Count(g.Count, noun), g.Status())
		for _, t := range members[g] {
			d.printThread(p, t)
		}
		printRest(p, "  ", g.Count-len(members[g]))
		g.printStack(p, "    ")
	}
	for _, g := range d.Goroutines {
		p.Printf("\n%s, %s:\n", plain.Count(g.Count, "other goroutine"), cmp.Or(g.GoState, "alive"))
		g.printStack(p, "    ")
	}
	return p.Flush()
}

// WriteChains writes only the chains, with each thread's stack. Like ones are given
// once, as by Queues. limit is as for WriteText.
func (d *Dump) WriteChains(w io.Writer, limit int) error {
	p := plain.NewPrinter(w)
	if len(d.Chains) == 0 {
		p.Printf("No thread is waiting for another.\n")
	} else {
		p.Printf("%s, in %s.\n", plain.Count(len(d.Deadlocks()), "deadlock"), plain.Count(len(d.Chains), "lock chain"))
	}
	printNotes(p, d.Notes)
	d.printChains(p, cmp.Or(max(limit, 0), math.MaxInt), true)
	return p.Flush()
}

func (d *Dump) printHeading(p plain.Printer) {
	p.Printf("Threads of %s at %s\n", d.Process.String(), d.Time.Format(time.RFC3339))
	states := map[string]int{}
	for _, g := range d.Groups {
		states[g.State.String()] += g.Count
	}
	p.Printf("%s", plain.Count(len(d.Threads), "thread"))
	for _, state := range slices.Sorted(maps.Keys(states)) {
		p.Printf(", %d %s", states[state], state)
	}
	p.Printf("; %s\n", plain.Count(len(d.Deadlocks()), "deadlock"))
	printNotes(p, d.Notes)
}

func printNotes(p plain.Printer, notes []string) {
	for _, note := range notes {
		p.Printf("Note: %s\n", note)
	}
}

func printRest(p plain.Printer, indent string, n int) {
	if n > 0 {
		p.Printf("%s... and %d more\n", indent, n)
	}
}

// A Queue is a chain that stands for others like it.
type Queue struct {
	Chain
	Others int
}

// Queues returns the chains with the like ones folded together: those whose threads
// have the same stacks, and wait for the same locks or for like threads. Those with
// no lock in them, which are usual in a healthy program, come last.
func (d *Dump) Queues() (queues []Queue) {
	// A line is a chain's first so many links. They are numbered as they are met.
	type line struct {
		before         int
		waiter, joined *Group
		lock           string
	}
	lines, folded := map[line]int{}, map[int]int{}
	for _, c := range d.Chains {
		number := 0
		for i, resource := range c.Resources {
			l := line{before: number, waiter: c.Threads[i].Group, lock: resource}
			if isJoin(resource) && c.Kind != Deadlocked {
				l.lock, l.joined = "", c.Threads[i+1].Group
			}
			if number = lines[l]; number == 0 {
				number = len(lines) + 1
				lines[l] = number
			}
		}
		if i, met := folded[number]; met {
			queues[i] = Queue{c, queues[i].Others + 1} // the last is the open one, if any is
		} else {
			folded[number], queues = len(queues), append(queues, Queue{Chain: c})
		}
	}
	rank := func(q Queue) int {
		if q.Kind == Deadlocked || slices.ContainsFunc(q.Resources, func(r string) bool { return !isJoin(r) }) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(queues, func(a, b Queue) int { return rank(a) - rank(b) })
	return queues
}

// isJoin reports whether a resource is a thread's end, as in a join or a future.
func isJoin(resource string) bool { return strings.HasPrefix(resource, "thread #") }

func (d *Dump) printChains(p plain.Printer, limit int, stacks bool) {
	queues := d.Queues()
	for i, q := range queues {
		if i >= limit && q.Kind != Deadlocked {
			p.Printf("\n")
			printRest(p, "", len(queues)-i)
			return
		}
		p.Printf("\n")
		q.print(p, stacks)
	}
}

// String returns the chain as text, with each thread's stack.
func (c Chain) String() string {
	var b strings.Builder
	p := plain.NewPrinter(&b)
	Queue{Chain: c}.print(p, true)
	p.Flush()
	return b.String()
}

func (q Queue) print(p plain.Printer, stacks bool) {
	p.Printf("Lock chain, %s:\n", q.Kind)
	for i, t := range q.Threads {
		p.Printf("  %s", t.String())
		if i == 0 && q.Others > 0 {
			p.Printf(" (and %d more like it)", q.Others)
		}
		switch {
		case i < len(q.Resources):
			p.Printf(" waits for %s", q.Resources[i])
			if next := q.Threads[(i+1)%len(q.Threads)]; !isJoin(q.Resources[i]) {
				p.Printf(", held by %s", next.String())
			}
			printWaited(p, t.Waited)
		case q.Kind == Blocked:
			p.Printf(" is in another chain\n")
			continue
		default:
			p.Printf(" is %s", t.Status())
		}
		p.Printf("\n")
		if stacks {
			t.printStack(p, "      ")
		}
	}
}

func printWaited(p plain.Printer, waited time.Duration) {
	if waited > 0 {
		p.Printf(", for %v or more", plain.Duration(waited))
	}
}

func (d *Dump) printContainers(p plain.Printer, limit int) {
	if len(d.Containers) == 0 {
		return
	}
	children := map[int][]Container{}
	for _, c := range d.Containers {
		children[c.Parent] = append(children[c.Parent], c)
	}
	var printChildren func(parent, depth int)
	printChildren = func(parent, depth int) {
		const deepestIndent = 40
		indent, all := strings.Repeat("  ", min(depth, deepestIndent)), children[parent]
		for _, c := range all[:min(len(all), limit)] {
			p.Printf("%s%s: %s", indent, c.String(), plain.Count(c.Threads, "thread"))
			if c.Owner != 0 {
				p.Printf(", owned by #%d", c.Owner)
			}
			p.Printf("\n")
			printChildren(c.ID, depth+1)
		}
		printRest(p, indent, len(all)-limit)
	}
	p.Printf("\nScopes and executors:\n")
	printChildren(0, 1)
}

func (d *Dump) printThread(p plain.Printer, t *Thread) {
	p.Printf("  %s", strings.TrimSpace(t.String()+" "+string(t.Place)))
	if t.Carrier != "" {
		p.Printf(" on %s", t.Carrier)
	}
	if t.WaitsFor != "" {
		p.Printf(", waits for %s", t.WaitsFor)
	}
	if t.Holder != 0 && !isJoin(t.WaitsFor) {
		p.Printf(" of #%d", t.Holder)
	}
	printWaited(p, t.Waited)
	for _, lock := range t.Holds {
		p.Printf(", holds %s", lock)
	}
	if t.Container != 0 {
		p.Printf(", in %s", d.Containers[t.Container-1].String())
	}
	if t.Creator != 0 {
		p.Printf(", started by #%d", t.Creator)
	}
	if len(t.Labels) > 0 {
		for _, key := range slices.Sorted(maps.Keys(t.Labels)) {
			p.Printf(", %s=%s", key, t.Labels[key])
		}
	}
	p.Printf("\n")
}

func (g *Group) printStack(p plain.Printer, indent string) {
	g.Stack.print(p, indent)
	if outermost := len(g.Stack) - 1; g.Entry.Function != "" && (outermost < 0 || g.Stack[outermost].Function != g.Entry.Function) {
		p.Printf("%sruns %v\n", indent, g.Entry)
	}
	if g.CreatedAt.Function != "" {
		p.Printf("%screated by %v\n", indent, g.CreatedAt)
	}
}

func (s Stack) print(p plain.Printer, indent string) {
	for _, f := range s {
		if f.inLibrary() {
			f.File = ""
		}
		p.Printf("%sat %v\n", indent, f)
	}
}
