package stack_test

import (
	"runtime"
	"testing"
	"weak"

	"github.com/weft/weft/coro"
	"github.com/weft/weft/internal/testkit"
)

var lookalikes = coro.NewScope("lookalikes")

// A box is a stack object, which is live only while something points to it.
type box struct {
	treasure *[4]int
	_        [3]uintptr
}

// A probe watches the one treasure that a stack needs.
type probe struct {
	treasure weak.Pointer[[4]int]
	found    bool
}

//go:noinline
func (p *probe) newTreasure() *[4]int {
	treasure := new([4]int)
	p.treasure = weak.Make(treasure)
	return treasure
}

//go:noinline
func (p *probe) hold(b *box) {
	coro.Yield(lookalikes)
	p.found = b.treasure != nil && b.treasure == p.treasure.Value()
}

//go:noinline
func heapBox() *box { return new(box) }

// pointAt stops at the same place whichever box it picks.
//
//go:noinline
func (p *probe) pointAt(which int) {
	var first, second box
	b := pick(which, &first, &second, heapBox())
	b.treasure = p.newTreasure()
	p.hold(b)
}

//go:noinline
func pick(which int, boxes ...*box) *box { return boxes[which] }

// stopAt stops at one of two places in the same frame, and only at the second is its treasure live.
//
//go:noinline
func (p *probe) stopAt(which int) {
	if which == 0 {
		coro.Yield(lookalikes)
		p.found = true
		return
	}
	treasure := p.newTreasure()
	coro.Yield(lookalikes)
	p.found = treasure == p.treasure.Value()
}

// deferAt stops at the same place with a defer record or without.
//
//go:noinline
func (p *probe) deferAt(records int) {
	p.found = records == 0
	for range records {
		treasure := p.newTreasure()
		defer func() { p.found = treasure == p.treasure.Value() }()
	}
	coro.Yield(lookalikes)
}

// A scan follows the last one's trail where it can, so each ordered pair is frozen in a row.
func TestLookalikeStacksKeepTheirOwnPointers(t *testing.T) {
	testkit.NeedAssembly(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // each processor has its own trail
	type stop struct {
		body  func(*probe, int)
		which int
	}
	stops := map[string]stop{
		"first box": {(*probe).pointAt, 0}, "second box": {(*probe).pointAt, 1}, "heap box": {(*probe).pointAt, 2},
		"first stop": {(*probe).stopAt, 0}, "second stop": {(*probe).stopAt, 1},
		"no defer": {(*probe).deferAt, 0}, "defer": {(*probe).deferAt, 1},
	}
	for before := range stops {
		for after := range stops {
			var probes [2]probe
			var pair [2]*coro.Continuation
			for i, name := range []string{before, after} {
				pair[i] = coro.New(lookalikes, func() { stops[name].body(&probes[i], stops[name].which) })
				pair[i].Run()
			}
			if !pair[0].Freeze() || !pair[1].Freeze() {
				t.Fatal("they did not freeze")
			}
			runtime.GC()
			pair[0].Run() // takes the host that the other was frozen from
			pair[1].Run()
			if !probes[0].found || !probes[1].found {
				t.Errorf("%s, then %s: a pointer was lost", before, after)
			}
		}
	}
}
