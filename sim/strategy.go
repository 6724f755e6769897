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
	// calm draws how many chances to preempt a thread are to pass before one is taken.
	calm() int32
	// preempts takes one, and reports whether the running thread is to give way.
	preempts(running *actor) bool
}

func newPicker(s Strategy, c chance) picker {
	if coin := c.below(2); s == Random || s == Mixed && coin == 0 {
		return &randomPicker{chance: c, patience: 2 << c.below(5)}
	}
	return &priorityPicker{chance: c, patience: 2 << c.below(8)}
}

type randomPicker struct {
	chance   chance
	patience uint64 // the mean calm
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

func (p *randomPicker) calm() int32 { return int32(p.chance.below(2 * p.patience)) }

func (p *randomPicker) preempts(*actor) bool { return len(p.ready) > 0 }

// A priorityPicker runs the least rank first. Ranks begin negative, and each demotion
// gives a greater positive one.
type priorityPicker struct {
	chance    chance
	patience  uint64 // the mean calm
	demotions int64
	ready     heap[*actor]
}

func (p *priorityPicker) add(a *actor, yielded bool) {
	if a.rank == 0 {
		a.rank = -1 - int64(p.chance.next()>>2)
	}
	if yielded { // or a thread that polls would starve the one that it waits for
		p.demote(a)
	}
	p.ready.push(a.rank, a)
}

func (p *priorityPicker) demote(a *actor) {
	p.demotions++
	a.rank = p.demotions
}

func (p *priorityPicker) next() *actor {
	if len(p.ready.items) == 0 {
		return nil
	}
	return p.ready.pop()
}

func (p *priorityPicker) calm() int32 { return int32(p.chance.below(2 * p.patience)) }

func (p *priorityPicker) preempts(running *actor) bool {
	p.demote(running)
	return len(p.ready.items) > 0
}
