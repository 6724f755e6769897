package weft

import "fmt"

// MaxPriority is the highest level of [Priorities]. The lowest is 0.
const MaxPriority = 15

// Priorities runs, whenever one of its carriers is free, the ready thread of the
// highest level, and those of one level in FIFO order. It is strict: a busy level
// starves those below. It does not preempt, so a long computation should call [Yield].
// A thread that blocks in Go holds up its carrier. It needs no closing.
type Priorities struct {
	crew   crew
	levels [MaxPriority + 1]level
}

// NewPriorities returns a priority scheduler with that many carriers.
func NewPriorities(name string, carriers int) *Priorities {
	checkCarriers(carriers)
	p := new(Priorities)
	p.crew.init(name, carriers)
	for i := range p.levels {
		p.levels[i] = level{&p.crew, i}
	}
	return p
}

// Level returns the Scheduler for threads of that priority, from 0 to [MaxPriority].
// Like any scheduler it passes to the threads that they start.
func (p *Priorities) Level(priority int) Scheduler {
	if priority < 0 || priority > MaxPriority {
		panic(fmt.Sprintf("weft: priority %d is not from 0 to %d", priority, MaxPriority))
	}
	return &p.levels[priority]
}

type level struct {
	crew     *crew
	priority int
}

func (l *level) Execute(r Runnable) error { return l.crew.execute(r, l.priority) }
func (l *level) String() string           { return l.crew.name }
