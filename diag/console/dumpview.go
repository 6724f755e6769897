package console

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weft/weft/diag"
)

const (
	pageSize  = 50
	mostDrawn = 80 // threads in the graph of chains
)

// A query picks part of a dump.
type query struct {
	dump      int    // the dump that the page has, or 0 for any
	text      string // in lower case
	container int    // with those inside it; 0 for the whole dump
	group     int
	offset    int
}

func parseQuery(values url.Values) (query, error) {
	q := query{text: strings.ToLower(strings.TrimSpace(values.Get("q")))}
	for name, field := range map[string]*int{"dump": &q.dump, "container": &q.container, "group": &q.group, "offset": &q.offset} {
		n, err := strconv.Atoi(cmp.Or(values.Get(name), "0"))
		if *field = n; err != nil || n < 0 {
			return q, fmt.Errorf("%s must be a whole number", name)
		}
	}
	return q, nil
}

// A page is part of a list.
type page[T any] struct {
	Items []T `json:"items"`
	Total int `json:"total"`
}

// offer counts an item, and makes it only if it is on the page.
func (p *page[T]) offer(q query, item func() T) {
	if p.Total++; p.Total > q.offset && len(p.Items) < pageSize {
		p.Items = append(p.Items, item())
	}
}

func newPage[T any]() *page[T] { return &page[T]{Items: []T{}} }

// A dumpView is a dump with what is needed to browse it.
type dumpView struct {
	*diag.Dump
	number int64
	// By container ID, 0 being the root.
	threadsWithin, children []int
}

func newDumpView(d *diag.Dump, number int64) *dumpView {
	v := &dumpView{d, number, make([]int, len(d.Containers)+1), make([]int, len(d.Containers)+1)}
	for _, c := range slices.Backward(d.Containers) {
		v.threadsWithin[c.ID] += c.Threads
		v.threadsWithin[c.Parent] += v.threadsWithin[c.ID]
		v.children[c.Parent]++
	}
	return v
}

type containerView struct {
	diag.Container
	Within   int `json:"within"` // threads, at any depth
	Children int `json:"children"`
}

// containers lists the children of one.
func (v *dumpView) containers(q query) *page[containerView] {
	p := newPage[containerView]()
	for _, c := range v.Containers {
		if c.Parent == q.container {
			p.offer(q, func() containerView { return containerView{c, v.threadsWithin[c.ID], v.children[c.ID]} })
		}
	}
	return p
}

// matcher returns whether a thread fits q's text and container.
func (v *dumpView) matcher(q query) func(*diag.Thread) bool {
	inside := make([]bool, len(v.Containers)+1)
	inside[0] = q.container == 0
	for _, c := range v.Containers {
		inside[c.ID] = c.ID == q.container || inside[c.Parent]
	}
	fits := map[*diag.Group]bool{}
	for _, g := range v.Groups {
		fits[g] = q.fitsGroup(g)
	}
	id, _ := strconv.ParseUint(strings.TrimPrefix(q.text, "#"), 10, 64)
	if id != 0 && strings.HasPrefix(q.text, "#") {
		return func(t *diag.Thread) bool { return inside[t.Container] && t.ID == id }
	}
	return func(t *diag.Thread) bool {
		return inside[t.Container] && (q.text == "" || fits[t.Group] || t.ID == id || q.fitsThread(t))
	}
}

func (q query) fits(s string) bool { return strings.Contains(strings.ToLower(s), q.text) }

func (q query) fitsGroup(g *diag.Group) bool {
	inFrame := func(f diag.Frame) bool { return q.fits(f.String()) }
	return q.fits(g.Status()) || inFrame(g.Entry) || slices.ContainsFunc(g.Stack, inFrame)
}

func (q query) fitsThread(t *diag.Thread) bool {
	for key, value := range t.Labels {
		if q.fits(key + "=" + value) {
			return true
		}
	}
	return q.fits(t.Name) || q.fits(t.WaitsFor) || q.text == string(t.Place) || slices.ContainsFunc(t.Holds, q.fits)
}

type groupView struct {
	*diag.Group
	Number int    `json:"number"` // -1 for goroutines, whose members are not listed
	Count  int    `json:"count"`  // of those that match
	Status string `json:"status"`
}

func (v *dumpView) groups(q query) *page[groupView] {
	matches, counts := v.matcher(q), map[*diag.Group]int{}
	for i := range v.Threads {
		if t := &v.Threads[i]; matches(t) {
			counts[t.Group]++
		}
	}
	p := newPage[groupView]()
	for number, g := range v.Groups {
		if counts[g] > 0 {
			p.offer(q, func() groupView { return groupView{g, number, counts[g], g.Status()} })
		}
	}
	for _, g := range v.Goroutines {
		if q.container == 0 && q.fitsGroup(g) {
			p.offer(q, func() groupView { return groupView{g, -1, g.Count, g.Status()} })
		}
	}
	return p
}

func (v *dumpView) threads(q query) *page[*diag.Thread] {
	p, matches := newPage[*diag.Thread](), v.matcher(q)
	for i := range v.Threads {
		if t := &v.Threads[i]; q.group < len(v.Groups) && t.Group == v.Groups[q.group] && matches(t) {
			p.offer(q, func() *diag.Thread { return t })
		}
	}
	return p
}

type dumpSummary struct {
	Number  int64                  `json:"number"`
	Time    time.Time              `json:"time"`
	Threads int                    `json:"threads"`
	Notes   []string               `json:"notes"`
	Chains  map[diag.ChainKind]int `json:"chains"`
	// The graph of the chains.
	Nodes   []*chainNode `json:"nodes"`
	Undrawn int          `json:"undrawn"` // chains that it has no room for, in whole or part
}

// A chainNode is a thread, and the edge to the one that it waits for.
type chainNode struct {
	Thread   *diag.Thread   `json:"thread"`
	Group    groupView      `json:"group"`
	Kind     diag.ChainKind `json:"kind"`
	Others   int            `json:"others"` // like it, and not drawn
	Next     uint64         `json:"next,omitempty"`
	Resource string         `json:"resource,omitempty"`
}

func (v *dumpView) summary() dumpSummary {
	s := dumpSummary{Number: v.number, Time: v.Time, Threads: len(v.Threads), Notes: v.Notes, Chains: map[diag.ChainKind]int{}, Nodes: []*chainNode{}}
	for _, c := range v.Chains {
		s.Chains[c.Kind]++
	}
	drawn := map[*diag.Thread]*chainNode{}
	for _, q := range v.Queues() {
		for i, t := range q.Threads {
			if drawn[t] == nil {
				if len(drawn) == mostDrawn {
					s.Undrawn += 1 + q.Others
					break
				}
				drawn[t] = &chainNode{Thread: t, Group: groupView{Group: t.Group, Status: t.Status()}, Kind: diag.Open}
				s.Nodes = append(s.Nodes, drawn[t])
			}
			if n := drawn[t]; i < len(q.Resources) {
				n.Kind, n.Resource, n.Next = q.Kind, q.Resources[i], q.Threads[(i+1)%len(q.Threads)].ID
			}
			if i == 0 {
				drawn[t].Others = q.Others
			}
		}
	}
	return s
}
