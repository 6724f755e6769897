package goruntime

import "unsafe"

// A Holding is a goroutine and the pointer that it gave to SetLocal.
type Holding struct {
	G     G
	Value unsafe.Pointer
}

// Locals lists the goroutines that have called SetLocal. Without Probe it includes
// those that have ended, until the runtime reuses them.
//
//go:norace
func Locals() []Holding {
	var c collector
	HideSync()
	locals.Range(c.add)
	ShowSync()
	return c.found
}

type collector struct{ found []Holding }

//go:norace
func (c *collector) add(key, entry any) bool {
	g, l := G(unsafe.Pointer(key.(*byte))), entry.(*local)
	if l.id == g.ID() && (!probed.Load() || g.hasLocal()) {
		c.found = append(c.found, Holding{g, l.value})
	}
	return true
}
