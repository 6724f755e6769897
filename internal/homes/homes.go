// Package homes decides where a new thread lives when its creator names no scheduler.
package homes

import (
	"sync"

	"github.com/weft/weft/carrier"
	"github.com/weft/weft/internal/config"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/stack"
)

// DefaultPool returns the default scheduler of the assembly engine.
var DefaultPool = sync.OnceValue(func() *carrier.Pool { return carrier.NewPool("worker", config.Get().Carriers) })

// Default returns the default scheduler's home, for threads that creator starts.
func Default(creator *stack.Host) *thread.Home {
	if creator.CanHost() {
		return DefaultPool().Home()
	}
	return thread.Portable
}

// Inherited returns the home that creator passes on, or else the default.
func Inherited(creator *stack.Host) *thread.Home {
	if t := thread.Enclosing(creator); t != nil && t.Home().Inherited {
		return t.Home()
	}
	return Default(creator)
}

// Simulator returns the simulation that the caller, whose host is here, is in, or nil.
func Simulator(here *stack.Host) thread.Simulator {
	if t := thread.Enclosing(here); t != nil {
		return t.Home().Simulator()
	}
	return nil
}
