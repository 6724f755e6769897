package diag

import (
	"cmp"
	"math"
	"runtime"
	"slices"
	"strings"
)

const (
	leastSamples = 8
	mostSamples  = 32

	// Growth of less than this is not reported.
	leastThreadGrowth = 4
	leastHeapGrowth   = 2 << 20
)

// growing reports whether each quarter of a series lies wholly above the last. Noise
// does that once in 2,500 series of eight, and a rise that has ended never.
func growing(series []int64, least int64) bool {
	n := len(series)
	if n < leastSamples || series[n-1]-series[0] < least {
		return false
	}
	quarter := func(i int) []int64 { return series[i*n/4 : (i+1)*n/4] }
	for i := range 3 {
		if slices.Max(quarter(i)) >= slices.Min(quarter(i+1)) {
			return false
		}
	}
	return true
}

// trends holds the latest samples of each site.
type trends[Site comparable] struct {
	length int
	series map[Site][]int64
}

func (t *trends[Site]) add(sample map[Site]int64) {
	if t.series == nil {
		t.series = map[Site][]int64{}
	}
	for site := range sample {
		if t.series[site] == nil {
			t.series[site] = make([]int64, t.length)
		}
	}
	t.length = min(t.length+1, mostSamples)
	for site, series := range t.series {
		series = append(series, sample[site])
		if t.series[site] = series[len(series)-t.length:]; slices.Max(t.series[site]) == 0 {
			delete(t.series, site)
		}
	}
}

// growth follows the live threads of each function, and the live bytes of each
// allocation site in Go's heap profile.
type growth struct {
	threads trends[uintptr]
	heap    trends[[32]uintptr]
	objects map[[32]uintptr]int64
}

func (g *growth) sample() {
	threads := map[uintptr]int64{}
	for entry, counts := range takeCensus().byEntry {
		threads[entry] = int64(counts.Total())
	}
	g.threads.add(threads)

	bytes := map[[32]uintptr]int64{}
	g.objects = map[[32]uintptr]int64{}
	for _, r := range heapProfile() {
		scale := sampleScale(r.InUseBytes(), r.InUseObjects())
		bytes[r.Stack0] += int64(scale * float64(r.InUseBytes()))
		g.objects[r.Stack0] += int64(scale * float64(r.InUseObjects()))
	}
	g.heap.add(bytes)
}

func heapProfile() []runtime.MemProfileRecord {
	for n := 0; ; {
		records, ok := make([]runtime.MemProfileRecord, n+64), false
		if n, ok = runtime.MemProfile(records, false); ok {
			return records[:n]
		}
	}
}

// sampleScale undoes the heap profile's sampling, which takes an object with a
// probability that rises with its size.
func sampleScale(bytes, objects int64) float64 {
	if objects <= 0 || runtime.MemProfileRate <= 1 {
		return 1
	}
	return -1 / math.Expm1(-float64(bytes)/float64(objects)/float64(runtime.MemProfileRate))
}

// leaks returns what keeps growing, with the threads' stacks from d.
func (g *growth) leaks(d *Dump) (leaks []Leak) {
	table := newStackTable()
	for entry, series := range g.threads.series {
		if !growing(series, leastThreadGrowth) {
			continue
		}
		l := Leak{Kind: LeakThreads, Count: series[len(series)-1], Site: table.entry(entry), Trend: slices.Clone(series)}
		if i := slices.IndexFunc(d.Groups, func(g *Group) bool { return g.Entry == l.Site }); i >= 0 {
			l.Stack, l.CreatedAt = d.Groups[i].Stack, d.Groups[i].CreatedAt
		}
		leaks = append(leaks, l)
	}
	for pcs, series := range g.heap.series {
		if !growing(series, leastHeapGrowth) {
			continue
		}
		frames := *table.resolve((&runtime.MemProfileRecord{Stack0: pcs}).Stack())
		// The engine's memory follows the threads, and a recording's is bounded.
		if frames.Site() == (Frame{}) || strings.HasPrefix(frames.Operation(), "diag") {
			continue
		}
		leaks = append(leaks, Leak{
			Kind: LeakHeap, Count: g.objects[pcs], Bytes: series[len(series)-1], Site: frames.Site(), Stack: frames, Trend: slices.Clone(series),
		})
	}
	slices.SortFunc(leaks, func(a, b Leak) int {
		return cmp.Or(cmp.Compare(b.Kind, a.Kind), cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(b.Count, a.Count))
	})
	return leaks
}
