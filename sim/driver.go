package sim

import (
	"fmt"
	"runtime"
	"unsafe"

	"github.com/weft/weft/arch"
	"github.com/weft/weft/internal/goruntime"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/stack"
)

// A process is a node from one boot to the next crash. It is its threads' home, which
// they pass on, and their thread.Driver.
type process struct {
	home    thread.Home
	sim     *simulation
	node    *Node
	threads int
	crashed bool
}

func (s *simulation) newProcess(n *Node) *process {
	if !thread.EverSimulated.Load() {
		thread.EverSimulated.Store(true)
	}
	p := &process{sim: s, node: n}
	p.home = thread.Home{
		Kind:   stack.Kind{Name: "sim", Thread: true, Run: runActor},
		Driver: p, Clock: &s.clock, Virtual: true, Inherited: true, Simulation: s,
	}
	return p
}

func (p *process) start(fn func()) *thread.Thread {
	t := new(thread.Thread)
	t.Init(&p.home, fn)
	t.Start(stack.Here())
	return t
}

// An actor is a simulation's record of a thread.
type actor struct {
	thread.Simulated // first, so that the two convert
	thread           *thread.Thread
	process          *process
	number           int   // in the order of starts. Unlike an ID, it follows from the seed
	index            int   // in the simulation's list
	rank             int64 // 0 unless the strategy is Priority
	entry            uintptr
}

func actorOf(t *thread.Thread) *actor { return (*actor)(unsafe.Pointer(t.Simulated())) }

// String returns, for example, `thread 3 "writer" on db`.
func (a *actor) String() string {
	text := fmt.Sprint("thread ", a.number)
	if name := a.thread.Name(); name != "" {
		text += fmt.Sprintf(" %q", name)
	}
	if node := a.process.node; node.index > 0 {
		text += " on " + node.name
	}
	return text
}

func (p *process) Start(t *thread.Thread, _ *stack.Host) error {
	s := p.sim
	if t := thread.Current(); !s.inside("started a simulated thread") && t.Home().Simulation != thread.Simulation(s) {
		return fmt.Errorf("%w: a simulated thread was started from outside its run", ErrNondeterministic)
	}
	s.started++
	a := &actor{thread: t, process: p, number: s.started, index: len(s.actors), entry: t.Entry()}
	s.actors = append(s.actors, a)
	p.threads++
	x := t.Extras()
	if x.Simulated = &a.Simulated; x.OnPanic == nil {
		x.OnPanic = panicked
	}
	a.Calm = s.picker.calm()
	s.ready(a)
	return nil
}

func panicked(t *thread.Thread, err *thread.PanicError) {
	a := actorOf(t)
	a.process.sim.fail(fmt.Errorf("%w\n%v at %v%s", err, a, a.process.sim.elapsed(), callersPlace()))
}

func (p *process) Ready(t *thread.Thread) error {
	if p.sim.inside("woke a simulated thread") {
		p.sim.ready(actorOf(t))
	}
	return nil
}

func (s *simulation) ready(a *actor) {
	s.fingerprint.add(uint64(a.number))
	s.picker.add(a, false)
	if me := s.current; me != nil && a.rank < me.rank && s.preemptible() {
		s.preempt()
	} else {
		s.interleave()
	}
}

func (p *process) Suspend(_ *thread.Thread, w thread.Wait) {
	s := p.sim
	if s.over.Load() {
		runtime.Goexit()
	}
	s.depart()
	if here := stack.Here(); here.Unencumbered() {
		s.makeWay(here, w)
	} else {
		s.makeWayEncumbered(here, w)
	}
	s.arrive()
	if s.over.Load() {
		runtime.Goexit()
	}
}

// makeWay ends the step of the current thread, whose own host is here.
func (s *simulation) makeWay(here *stack.Host, w thread.Wait) {
	me := s.current
	if s.endStep(me, w); s.current == me {
		return
	}
	var to goruntime.G
	if s.current != nil {
		to = here.Relay(s.current.thread.Stack())
	}
	if to != 0 {
		s.left = here
		arch.Switch(to)
	} else {
		stack.Suspend(&me.process.home.Kind)
	}
	if s.left != nil {
		s.left.Unmount()
		s.left = nil
	}
}

func (s *simulation) makeWayEncumbered(here *stack.Host, w thread.Wait) {
	if here.PinnedInside(here.Root()) == stack.NotPinned {
		stack.Escape(here.Root(), func() { s.makeWay(stack.Here(), w) })
	} else if w != 0 {
		s.Escaped("waited while it was pinned")
		s.arrive()
		select {} // it cannot make way, so the watchdog abandons the run
	}
}

func (p *process) Carrier(*thread.Thread) string { return "sim" }

// runActor is the outermost function of a simulated thread.
func runActor() {
	s := thread.Current().Home().Simulation.(*simulation)
	if s.over.Load() {
		return
	}
	s.arrive()
	defer s.depart()
	thread.Run()
}

func (s *simulation) arrive() {
	arch.StoreReleasePointer(&s.running, goruntime.At[byte](uintptr(goruntime.Current())))
}

// depart also catches the blocks that were too short for the watchdog.
func (s *simulation) depart() {
	arch.StoreReleasePointer(&s.running, nil)
	if s.hosted {
		if how := goruntime.Current().LastWait(); how != "" {
			s.fail(fmt.Errorf("%w: %v blocked in %s, some time before it got to%s", ErrNondeterministic, s.current, how, s.current.place()))
		}
	}
}
