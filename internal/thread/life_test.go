package thread_test

import (
	"testing"

	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/wsync"
)

// Under the race detector, a thread that is caught just as it starts must not look
// like a race with its own allocation.
func TestAllWhileThreadsStart(t *testing.T) {
	testkit.During(t, func() {
		for th := range thread.All() {
			if th.ID() == 0 {
				t.Error("a thread was listed before it had an ID")
			}
		}
	})
	for range 200 {
		var batch wsync.WaitGroup
		for range 100 {
			batch.Go(func() {})
		}
		batch.Wait()
	}
}
