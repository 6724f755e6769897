package stack

import (
	"cmp"

	"github.com/weft/weft/internal/config"
)

const (
	largestEvicted       = 16 << 10 // bytes; a deeper stack is left to the sweeper
	defaultResidentLimit = 16384
)

// shouldEvict reports whether a stack that finds no idle host should take one from
// the nursery, rather than have one made.
func shouldEvict(thaw bool) bool {
	return !thaw || hosts.count.Load() >= int64(cmp.Or(config.Get().ResidentStacks, defaultResidentLimit))
}

// mayEvict reports whether a stack of that size may be frozen during a switch.
func mayEvict(size uintptr) bool { return size <= largestEvicted }
