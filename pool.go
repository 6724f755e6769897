package weft

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weft/weft/carrier"
	"github.com/weft/weft/internal/affinity"
	"github.com/weft/weft/internal/goruntime"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/stack"
)

const mostCarriers = 4096

func checkCarriers(n int) {
	if n < 1 || n > mostCarriers {
		panic(fmt.Sprintf("weft: a scheduler needs from 1 to %d carriers, not %d", mostCarriers, n))
	}
}

// A Pool is a Scheduler with carriers of its own, so that its threads and the others
// do not queue behind one another. The carriers start when they are needed and retire
// when idle, so it needs no closing.
type Pool struct {
	home *thread.Home // nil if crew runs the threads
	crew crew
}

// NewPool returns a scheduler like the default one, with that many carriers, named
// name-1 and so on. As there, on the portable engine its threads are plain goroutines.
func NewPool(name string, carriers int) *Pool {
	checkCarriers(carriers)
	p := &Pool{home: thread.Portable}
	p.crew.init(name, carriers)
	if stack.Fallback() == nil {
		p.home = carrier.NewPool(name, carriers).Home()
		p.home.Inherited = true
	}
	return p
}

// NewBoundPool returns a FIFO scheduler with a carrier for each of the given CPUs,
// whose OS thread runs only there. Nothing is handed over from those, so a thread that
// blocks in Go holds one up. It fails if the process may not use one of the CPUs, and
// with errors.ErrUnsupported if not on Linux, on the portable engine, or in a
// program that links iter.Pull, which Go does not let move between locked threads.
func NewBoundPool(name string, cpus ...int) (*Pool, error) {
	checkCarriers(len(cpus))
	if err := affinity.Check(cpus); err != nil {
		return nil, fmt.Errorf("weft: NewBoundPool: %w", err)
	}
	if err := stack.Fallback(); err != nil {
		return nil, fmt.Errorf("weft: NewBoundPool: %w on the portable engine (%v)", errors.ErrUnsupported, err)
	}
	if goruntime.MayUseIterPull() {
		return nil, fmt.Errorf("weft: NewBoundPool: %w in a program that may use iter.Pull; coro.Pull is safe", errors.ErrUnsupported)
	}
	p := new(Pool)
	p.crew.init(name, len(cpus))
	p.crew.cpus = slices.Clone(cpus)
	return p, nil
}

// Execute implements Scheduler.
func (p *Pool) Execute(r Runnable) error { return p.crew.execute(r, 0) }

// String returns p's name.
func (p *Pool) String() string { return p.crew.name }
