package shard

import (
	"iter"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/weft/weft/arch"
	"github.com/weft/weft/internal/goruntime"
)

// A Roster is a set that costs one atomic operation to join, none to leave, and a
// word for each member. It also hands out serial numbers. Its zero value is ready
// to use. The race detector sees no ordering through it.
type Roster[T any] struct {
	pages   Set[page[T]]
	serials atomic.Uint64
}

// A Cell is a member's place in a Roster.
type Cell[T any] struct{ member atomic.Pointer[T] }

const (
	chunkCells  = 64
	serialBlock = 1024
)

// A page is one shard's cells. A cursor circles them, looking for vacant ones.
type page[T any] struct {
	chunks     []*[chunkCells]Cell[T]
	cursor     int
	found      int // vacant cells that the cursor has met on this lap
	growTo     int // chunks to have before the next lap
	lastSerial uint64
}

// Add adds a member, and returns its cell and a new serial number.
//
//go:norace
func (r *Roster[T]) Add(member *T) (*Cell[T], uint64) {
	goruntime.HideSync()
	shard := r.pages.Lock()
	cell := shard.Value.vacantCell()
	cell.set(member)
	serial := r.nextSerial(&shard.Value)
	shard.Unlock()
	goruntime.ShowSync()
	return cell, serial
}

// Serial returns a positive number that the roster has not returned before.
//
//go:norace
func (r *Roster[T]) Serial() uint64 {
	goruntime.HideSync()
	shard := r.pages.Lock()
	serial := r.nextSerial(&shard.Value)
	shard.Unlock()
	goruntime.ShowSync()
	return serial
}

//go:norace
func (r *Roster[T]) nextSerial(p *page[T]) uint64 {
	if p.lastSerial%serialBlock == 0 {
		p.lastSerial = r.serials.Add(serialBlock) - serialBlock
	}
	p.lastSerial++
	return p.lastSerial
}

//go:norace
func (p *page[T]) vacantCell() *Cell[T] {
	for {
		if p.cursor == len(p.chunks)*chunkCells {
			p.endLap()
		}
		cell := &p.chunks[uint(p.cursor)/chunkCells][uint(p.cursor)%chunkCells]
		p.cursor++
		if cell.vacant() {
			p.found++
			return cell
		}
	}
}

// endLap adds a chunk or starts another lap. A lap that finds few vacancies is
// followed by growth, which keeps the search at a constant cost for each Add.
//
//go:norace
func (p *page[T]) endLap() {
	n := len(p.chunks)
	if p.growTo == 0 && p.found*4 <= n*chunkCells {
		p.growTo = n + n/2 + 1
	}
	if n >= p.growTo {
		p.cursor, p.found, p.growTo = 0, 0, 0
		return
	}
	if n == cap(p.chunks) { // append would show the race detector a read
		grown := make([]*[chunkCells]Cell[T], n, 2*n+1)
		for i := range n {
			grown[i] = p.chunks[i]
		}
		p.chunks = grown
	}
	p.chunks = p.chunks[:n+1]
	p.chunks[n] = new([chunkCells]Cell[T])
}

// get returns the member. Under the race detector an atomic access would be
// checked against the cell's allocation, so a plain one stands in.
//
//go:norace
func (c *Cell[T]) get() *T {
	if goruntime.Race {
		return *c.plain()
	}
	return c.member.Load()
}

//go:norace
func (c *Cell[T]) set(member *T) {
	if goruntime.Race {
		*c.plain() = member
	} else {
		arch.StoreReleasePointer(&c.member, member)
	}
}

func (c *Cell[T]) plain() **T { return (**T)(unsafe.Pointer(&c.member)) }

func (c *Cell[T]) vacant() bool { return c.get() == nil }

// Vacate removes the member from its roster.
func (c *Cell[T]) Vacate() { c.set(nil) }

// All yields the members. Those that join or leave meanwhile may be missed.
func (r *Roster[T]) All() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for shard := range r.pages.All() {
			for _, chunk := range chunksOf(shard) {
				for i := range chunk {
					if member := chunk[i].get(); member != nil && !yield(member) {
						return
					}
				}
			}
		}
	}
}

//go:norace
func chunksOf[T any](shard *Shard[page[T]]) []*[chunkCells]Cell[T] {
	goruntime.HideSync()
	shard.Lock()
	chunks := make([]*[chunkCells]Cell[T], len(shard.Value.chunks))
	for i := range chunks {
		chunks[i] = shard.Value.chunks[i]
	}
	shard.Unlock()
	goruntime.ShowSync()
	return chunks
}

// Compact gives back the memory of members that have left.
func (r *Roster[T]) Compact() {
	for shard := range r.pages.All() {
		shard.Lock()
		p := &shard.Value
		before := len(p.chunks)
		p.chunks = slices.DeleteFunc(p.chunks, func(chunk *[chunkCells]Cell[T]) bool {
			for i := range chunk {
				if !chunk[i].vacant() {
					return false
				}
			}
			return true
		})
		if len(p.chunks) < before {
			p.chunks = slices.Clone(p.chunks)
			p.cursor, p.found, p.growTo = 0, 0, 0
		}
		shard.Unlock()
	}
}
