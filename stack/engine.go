package stack

import (
	"errors"
	"fmt"
	"sync"

	"github.com/weft/weft/internal/config"
	"github.com/weft/weft/internal/goruntime"
)

// assembly is set once Fallback has chosen that engine. Whoever has a Host has
// been past Fallback, and may read it.
var assembly bool

// Fallback picks the engine. It returns nil for the assembly engine, or else the
// reason for the portable one. It panics if the settings forbid that fallback.
var Fallback = sync.OnceValue(func() error {
	want := config.Get().Engine
	if want == "portable" {
		return errors.New("engine=portable is set")
	}
	err := goruntime.Probe()
	if err != nil && want == "asm" {
		panic(fmt.Errorf("weft: engine=asm is set, but the assembly engine is unavailable: %w", err))
	}
	assembly = err == nil
	return err
})

// CanHost reports whether what h starts may run on hosts. If not, it needs a
// goroutine of its own, which inherits what only the runtime can pass on.
func (h *Host) CanHost() bool { return goruntime.Supported && assembly && !h.context.G.Special() }
