package park

import (
	"slices"
	"sync/atomic"

	"github.com/weft/weft/internal/shard"
)

// A token is what the kernel hands back with an event. From the top: 32 bits of
// descriptor number or transfer index, 29 of generation, and 3 of kind. The
// generation tells a descriptor from earlier ones with its number.
type token uint64

// The kinds of token.
const (
	readToken     = token(Reading)
	writeToken    = token(Writing)
	transferToken = token(iota)
	ignoredToken

	kindBits = 3
)

func (t token) kind() token { return t & (1<<kindBits - 1) }

func (d *FD) token(dir Direction) token {
	return token(d.fd)<<32 | token(d.generation<<kindBits) | token(dir)
}

// lookUp returns the FD that t stands for, or nil if that is closed.
func (t token) lookUp() *FD {
	if t.kind() > writeToken {
		return nil
	}
	d := slotOf(int32(t >> 32)).fd.Load()
	if d == nil || d.token(Direction(t.kind())) != t {
		return nil
	}
	return d
}

const pageSlots = 512

type slot struct {
	fd         atomic.Pointer[FD]
	generation atomic.Uint32
}

// table holds the open FDs by number. Pages are added to a copy of the list.
var table struct {
	pages   atomic.Pointer[[]*[pageSlots]slot]
	growing shard.Mutex
}

func slotOf(fd int32) *slot {
	page := int(fd / pageSlots)
	if pages := table.pages.Load(); pages != nil && page < len(*pages) && (*pages)[page] != nil {
		return &(*pages)[page][fd%pageSlots]
	}
	addPage(page)
	return slotOf(fd)
}

func addPage(page int) {
	table.growing.Lock()
	defer table.growing.Unlock()
	var pages []*[pageSlots]slot
	if old := table.pages.Load(); old != nil {
		pages = slices.Clone(*old)
	}
	pages = append(pages, make([]*[pageSlots]slot, max(page+1-len(pages), 0))...)
	if pages[page] == nil {
		pages[page] = new([pageSlots]slot)
	}
	table.pages.Store(&pages)
}
