package wsync

import (
	"runtime"
	"sync/atomic"

	"github.com/weft/weft/arch"
)

// Pauses, in units of arch.Spin, which are about 20 ns.
const (
	shortestPause = 16
	longestPause  = 512
	// saturated is the most units that may pass between two uses of something that
	// counts as fully used.
	saturated = 8
)

var multicore = runtime.NumCPU() > 1

// standBack pauses after a collision, and goes on for some microseconds if uses shows
// that the others leave no gaps. Joining them would only move the cache line to and
// fro, which costs ten times as much as a use.
func standBack(uses *uint32) {
	for pause := shortestPause; multicore && pause <= longestPause; pause *= 2 {
		before := atomic.LoadUint32(uses)
		arch.Spin(pause)
		if atomic.LoadUint32(uses)-before < uint32(pause/saturated) {
			return
		}
	}
}
