package sim

// A Strategy is a way to choose the next thread.
type Strategy uint8

// The strategies.
const (
	// Mixed lets the seed choose one of the others.
	Mixed Strategy = iota
	// Random picks any ready thread. It is good at bugs that need many switches.
	Random
	// Priority runs the ready thread of the highest random priority, and now and then
	// sends the running one to the bottom, as in probabilistic concurrency testing
	// (PCT). It is good at bugs that need one thread to be far ahead of another.
	Priority
)

// A picker holds the threads that are ready.
type picker interface {
	// add takes a thread that is ready, and says whether that is because it yielded.
	add(a *actor, yielded bool)
	// next returns nil if no thread is ready.
	next() *actor
	// preempts reports whether the running thread is to give way.
	preempts(running *actor) bool
}

func newPicker(s Strategy, c chance) picker {
	if coin := c.below(2); s == Random || s == Mixed && coin == 0 {
		return &randomPicker{chance: c, patience: 2 << c.below(5)}
	}
	return &priorityPicker{chance: c, patience: 4 << c.below(9)}
}

type randomPicker struct {
	chance   chance
	patience uint64 // the mean number of chances to preempt for each that is taken
	ready    []*actor
}

func (p *randomPicker) add(a *actor, _ bool) { p.ready = append(p.ready, a) }

func (p *randomPicker) next() *actor {
	last := len(p.ready) - 1
	if last < 0 {
		return nil
	}
	i := p.chance.below(uint64(len(p.ready)))
	a := p.ready[i]
	p.ready[i], p.ready[last] = p.ready[last], nil
	p.ready = p.ready[:last]
	return a
}

func (p *randomPicker) preempts(*actor) bool {
	return len(p.ready) > 0 && p.chance.below(p.patience) == 0
}

// A priorityPicker runs the least rank first. Ranks begin negative, and each demotion
// gives a greater positive one.
type priorityPicker struct {
	chance    chance
	patience  uint64 // the mean number of choices between demotions
	demotions int64
	ready     heap[*actor]
}

func (p *priorityPicker) add(a *actor, yielded bool) {
	if a.rank == 0 {
		a.rank = -1 - int64(p.chance.next()>>2)
	}
	p.maybeDemote(a, yielded) // or a thread that polls would starve the one that it waits for
	p.ready.push(a.rank, a)
}

func (p *priorityPicker) maybeDemote(a *actor, certainly bool) {
	if certainly || p.chance.below(p.patience) == 0 {
		p.demotions++
		a.rank = p.demotions
	}
}

func (p *priorityPicker) next() *actor {
	if len(p.ready.items) == 0 {
		return nil
	}
	return p.ready.pop()
}

func (p *priorityPicker) preempts(running *actor) bool {
	if len(p.ready.items) == 0 {
		return false
	}
	p.maybeDemote(running, false)
	return p.ready.items[0].key < running.rank
}
