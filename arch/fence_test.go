package arch_test

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/weft/weft/arch"
)

// Each party raises its flag and then reads the other's. At least one must see it.
func TestFenceReleasesCompletesAHandshake(t *testing.T) {
	var trials [5000]struct {
		frequent             uint32
		_                    [arch.CacheLine]byte
		rare                 uint32
		_                    [arch.CacheLine]byte
		sawRare, sawFrequent bool
	}
	var arrivals atomic.Int32
	meet := func(trial int) {
		arrivals.Add(1)
		for spins := 1; int(arrivals.Load()) < 2*(trial+1); spins++ {
			if spins%1024 == 0 {
				runtime.Gosched()
			}
		}
	}
	var frequent sync.WaitGroup
	frequent.Go(func() {
		for i := range trials {
			meet(i)
			arch.StoreRelease(&trials[i].frequent, 1)
			trials[i].sawRare = atomic.LoadUint32(&trials[i].rare) == 1
		}
	})
	for i := range trials {
		meet(i)
		atomic.SwapUint32(&trials[i].rare, 1)
		arch.FenceReleases()
		trials[i].sawFrequent = atomic.LoadUint32(&trials[i].frequent) == 1
	}
	frequent.Wait()
	missed := 0
	for i := range trials {
		if !trials[i].sawRare && !trials[i].sawFrequent {
			missed++
		}
	}
	if missed > 0 {
		t.Errorf("in %d of %d trials neither party saw the other", missed, len(trials))
	}
}
