package coro_test

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"reflect"
	"runtime"
	"sync"
	"testing"

	"github.com/weft/weft/coro"
	"github.com/weft/weft/internal/testkit"
)

// A program is a seeded walk through the constructs below, each of which keeps
// pointers of some kind live across pauses. Its result is a hash that any lost,
// stale or unrelocated pointer would change.
type program struct {
	r     *rand.Rand
	fuel  int
	hash  uint64
	pause func()
	nest  func(body func()) // runs body to its end
}

// A cell lives on a stack, and points to its callers' cells and to the heap.
type cell struct {
	up   *cell
	n    uint64
	heap *[4]uint64
	text string
}

func (p *program) mix(v uint64) { p.hash = (p.hash ^ v) * 0x100000001b3 }

//go:noinline
func (p *program) fresh() *[4]uint64 { return &[4]uint64{3: p.r.Uint64()} }

func (p *program) read(c *cell) {
	for ; c != nil; c = c.up {
		p.mix(c.n + c.heap[3] + uint64(len(c.text)) + uint64(c.text[0]))
		c.n++
	}
}

func (p *program) step(up *cell) {
	here := cell{up, p.r.Uint64(), p.fresh(), fmt.Sprint("c", p.fuel)}
	for range 1 + p.r.IntN(2) {
		if p.fuel--; p.fuel <= 0 {
			break
		}
		switch p.r.IntN(13) {
		case 0:
			p.pause()
		case 1:
			p.openCodedDefer(&here)
		case 2:
			p.stackAndHeapDefers(&here)
		case 3:
			p.panicAndRecover(&here)
		case 4:
			p.faultAndRecover(&here)
		case 5:
			p.rangeOverFunc(&here)
		case 6:
			p.reflectCall(&here)
		case 7:
			p.reflectStubs(&here)
		case 8:
			wideFrame[[3]uint64](p, &here)
		case 9:
			wideFrame[[700]uint64](p, &here)
		case 10:
			p.stackCollections(&here)
		case 11:
			p.nest(func() { p.step(nil) })
		case 12:
			p.byValue(here, [2]*cell{&here, up}, any(here.text))
		}
	}
	p.pause()
	p.read(&here)
}

func (p *program) openCodedDefer(up *cell) (result uint64) {
	kept := p.fresh()
	defer func() { p.mix(result) }()
	defer func() {
		p.pause()
		result += kept[3]
		p.read(up)
	}()
	p.step(up)
	return 1
}

// A defer in a loop puts its record on the heap, and the function's others on the stack.
func (p *program) stackAndHeapDefers(up *cell) {
	local := cell{up, 5, p.fresh(), "local"}
	defer func() { p.pause(); p.read(&local) }()
	for i := range p.r.IntN(3) {
		kept := p.fresh()
		defer func() { p.pause(); p.mix(kept[3] + uint64(i)) }()
	}
	defer p.read(&local)
	p.step(&local)
}

func (p *program) panicAndRecover(up *cell) {
	defer func() {
		p.pause()
		p.mix(recover().(*[4]uint64)[3])
		p.step(up)
	}()
	p.step(up)
	panic(p.fresh())
}

func (p *program) faultAndRecover(up *cell) {
	defer func() {
		p.mix(uint64(len(recover().(runtime.Error).Error())))
		p.pause()
	}()
	p.step(up)
	var nothing *cell
	p.mix(nothing.n)
}

//go:noinline
func (p *program) sequence() iter.Seq[*[4]uint64] {
	return func(yield func(*[4]uint64) bool) {
		defer p.pause()
		for yield(p.fresh()) {
			p.pause()
		}
	}
}

func (p *program) rangeOverFunc(up *cell) {
	for v := range p.sequence() {
		defer func() { p.pause(); p.mix(v[3]) }()
		if p.step(nil); p.r.IntN(2) == 0 {
			break
		}
	}
	p.read(up)
}

func (p *program) Callback(kept *[4]uint64, many [6]string) uint64 {
	p.step(nil)
	return kept[3] + uint64(len(many[5]))
}

func (p *program) reflectCall(up *cell) {
	args := []reflect.Value{reflect.ValueOf(p.fresh()), reflect.ValueOf([6]string{5: fmt.Sprint(p.hash)})}
	p.mix(reflect.ValueOf(p.Callback).Call(args)[0].Uint())
	p.read(up)
}

func (p *program) reflectStubs(up *cell) {
	type callback = func(*[4]uint64, [6]string) uint64
	method := reflect.ValueOf(p).Method(0)
	if p.r.IntN(2) == 0 {
		method = reflect.MakeFunc(reflect.TypeFor[callback](), method.Call)
	}
	p.mix(method.Interface().(callback)(p.fresh(), [6]string{5: "five"}))
	p.read(up)
}

//go:noinline
func wideFrame[Filler [3]uint64 | [700]uint64](p *program, up *cell) {
	var frame struct {
		before cell
		filler Filler
		after  *uint64
	}
	frame.before, frame.after = cell{up, 9, p.fresh(), "wide"}, &p.fresh()[3]
	interior := &frame.filler[p.r.IntN(3)]
	*interior = p.hash
	p.step(&frame.before)
	p.mix(*interior + *frame.after)
}

func (p *program) stackCollections(up *cell) {
	slice, table := make([]*[4]uint64, 0, 4), map[int]*[4]uint64{}
	for i := range 3 {
		slice, table[i] = append(slice, p.fresh()), p.fresh()
	}
	tail := slice[1:]
	p.step(up)
	p.mix(slice[0][3] + tail[1][3] + table[2][3])
}

//go:noinline
func (p *program) byValue(c cell, pair [2]*cell, boxed any) {
	p.step(&c)
	p.read(pair[0])
	p.read(pair[1])
	p.mix(uint64(len(boxed.(string))))
}

func newProgram(seed uint64) *program {
	return &program{r: rand.New(rand.NewPCG(seed, 1)), fuel: 24, pause: func() {}, nest: func(body func()) { body() }}
}

func (p *program) run() {
	for p.fuel > 0 {
		p.step(nil)
	}
}

var garbage *[4]uint64

// runSuspending yields at every pause, and calls between with the continuation each time.
func runSuspending(seed uint64, between func(*coro.Continuation)) uint64 {
	p := newProgram(seed)
	depth, pauses := 0, 0
	p.pause = func() {
		if pauses++; depth > 0 && pauses%3 == 0 {
			coro.Yield(inner)
		} else {
			coro.Yield(outer)
		}
	}
	p.nest = func(body func()) {
		depth++
		for c := coro.New(inner, body); !c.Done(); between(c) {
			c.Run()
		}
		depth--
	}
	for c := coro.New(outer, p.run); !c.Done(); between(c) {
		c.Run()
	}
	return p.hash
}

func straight(seed uint64) uint64 {
	p := newProgram(seed)
	p.run()
	return p.hash
}

func freezeAndCollectAtEveryYield(t *testing.T, seeds uint64) {
	yields, freezes := 0, 0
	// A decoy takes each vacated host, so that a thaw lands elsewhere.
	var decoy *coro.Continuation
	for seed := range seeds {
		got := runSuspending(seed, func(c *coro.Continuation) {
			if yields++; c.Freeze() {
				freezes++
			}
			previous := decoy
			decoy = coro.New(inner, func() { coro.Yield(inner) })
			if decoy.Run(); previous != nil {
				previous.Run()
			}
			runtime.GC()
			for range 64 {
				garbage = &[4]uint64{3: 0xbad}
			}
		})
		if want := straight(seed); got != want {
			t.Errorf("seed %d: got %x, want %x", seed, got, want)
		}
	}
	if t.Logf("%d yields, %d freezes", yields, freezes); testkit.Assembly() && freezes < yields/4 {
		t.Error("too few froze for this to show anything")
	}
}

func TestSuspendingChangesNoResult(t *testing.T) {
	seeds := testkit.Scale[uint64](30, 4)
	for name, env := range map[string][]string{
		"mapped":    nil,
		"managed":   {"WEFT=mappedstacks=1"},
		"checkmark": {"GODEBUG=clobberfree=1,gccheckmark=1", "WEFT=mappedstacks=2"},
	} {
		t.Run(name, func(t *testing.T) {
			if testkit.Isolated(t, env...) {
				freezeAndCollectAtEveryYield(t, seeds)
			}
		})
	}
}

// Here freezes and thaws fall in the middle of collections.
func TestSuspendingChangesNoResultUnderBusyCollector(t *testing.T) {
	if !testkit.Isolated(t, "GODEBUG=clobberfree=1", "WEFT=mappedstacks=2") {
		return
	}
	testkit.BusyCollector(t)
	var workers sync.WaitGroup
	for w := range uint64(3) {
		workers.Go(func() {
			for i := range testkit.Scale[uint64](1000, 50) {
				seed := w<<32 | i
				if got, want := runSuspending(seed, func(c *coro.Continuation) { c.Freeze() }), straight(seed); got != want {
					t.Errorf("seed %d: got %x, want %x", seed, got, want)
				}
			}
		})
	}
	workers.Wait()
}
