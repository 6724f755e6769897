package sim

import (
	"cmp"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/weft/weft/arch"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/stack"
)

// A simulation is one run. A goroutine, the driver, resumes its threads as
// continuations, one at a time. So the state needs no lock, but nobody else may touch
// it: see inside.
type simulation struct {
	config      Config
	seed        uint64
	chance      chance // for all but scheduling, so that more switches do not change the faults
	picker      picker
	clock       clock
	vigils      vigils
	net         network
	fingerprint fingerprint
	journal     *journal // nil unless the run is, or is to be, replayed
	log         []string

	driver          *thread.Thread
	hosted          bool // its threads run on the assembly engine
	main            *actor
	current         *actor   // nil between steps
	actors          []*actor // those that have not ended, in no order
	started         int
	steps, lastStep int
	mainEnded       bool
	limit           error       // the one that was reached
	left            *stack.Host // of the thread that has just switched to the current one
	// preempting is set while the current thread yields against its will, and
	// undisturbed while it must not be made to.
	preempting, undisturbed bool

	// These are shared with other goroutines.
	failure  atomic.Pointer[Failure] // the first
	over     atomic.Bool
	progress uint32               // follows steps
	running  atomic.Pointer[byte] // the g of the current thread, while it runs the user's code
}

func newSimulation(c Config, seed uint64, j *journal) *simulation {
	s := &simulation{config: c, seed: seed, journal: j}
	root := chance(seed)
	s.chance, s.picker = chance(root.next()), newPicker(c.Strategy, chance(root.next()))
	s.clock.sim, s.clock.now = s, origin
	s.net.link = defaultLink
	return s
}

// fail records the first failure. The driver stops after the step in progress.
func (s *simulation) fail(err error) {
	if !s.over.Load() {
		s.failure.CompareAndSwap(nil, &Failure{s.seed, err})
	}
}

func (s *simulation) drive(main func()) Report {
	s.driver = thread.Current()
	if s.hosted = stack.Here().CanHost(); s.hosted {
		thread.CompactAfterSweeps()
	}
	returned := false
	s.addNode("main", nil).process.start(func() {
		main()
		returned = true
	})
	s.main = s.actors[0]

	s.lastStep = s.config.MaxSteps
	switch s.runThreads(); {
	case s.limit != nil:
		s.fail(s.stuck(s.limit))
	case !s.main.thread.Ended():
		s.fail(s.stuck(fmt.Errorf("%w: every thread waits, and no timer is set", ErrDeadlock)))
	case !returned:
		s.fail(fmt.Errorf("%w: main called runtime.Goexit, as t.Fatal does", ErrFailed))
	case s.main.process.threads > 0:
		s.fail(s.stuck(fmt.Errorf("%w: main has returned", ErrLeak)))
	}
	report := Report{s.steps, s.elapsed(), uint64(s.fingerprint), s.log}
	s.tearDown()
	return report
}

// runThreads is the driver's loop. A thread that waits picks its successor itself, and
// on the assembly engine switches straight to it, so the driver sees mostly endings.
func (s *simulation) runThreads() {
	for s.pick(); s.current != nil; {
		s.current.thread.Stack().Resume()
		if a := s.current; a != nil && a.thread.Ended() {
			s.retire(a)
			s.endStep(a, ending)
		}
	}
}

const ending = ^thread.Wait(0)

// endStep notes that a is leaving to wait for w, and picks the next thread.
func (s *simulation) endStep(a *actor, w thread.Wait) {
	s.current = nil
	if w == ending {
		if a == s.main { // the rest may finish, if they are on their way out
			s.mainEnded, s.lastStep = true, s.steps+s.config.MaxSteps/10
		}
	} else if w == 0 || !a.thread.Parked(w) {
		s.picker.add(a, w == 0 && !s.preempting)
	}
	s.preempting = false
	s.fingerprint.add(uint64(a.number)<<8 | uint64(w))
	if s.journal != nil && !s.journal.agrees(s.steps, s.fingerprint) {
		s.diverged(a)
	}
	s.vigils.afterStep()
	s.pick()
}

func (s *simulation) diverged(a *actor) {
	s.fail(fmt.Errorf("%w: a replay took another course by step %d, in which %v ran as far as%s\n"+
		"Look for a goroutine, a range over a map, package time or rand, or state that outlives a run",
		ErrNondeterministic, s.steps, a, a.place()))
}

// pick sets current to the thread that is to run next, unless the run is over.
func (s *simulation) pick() {
	for s.main.process.threads > 0 && s.failure.Load() == nil {
		if s.clock.due() {
			s.clock.ring()
		}
		switch a := s.picker.next(); {
		case a == nil:
			if !s.vigils.poll() && (s.mainEnded || !s.advance()) {
				return
			}
		case a.process.crashed: // it stays as it is, until the teardown
		case s.steps < s.lastStep:
			s.begin(a)
			return
		case !s.mainEnded:
			s.limit = fmt.Errorf("%w: %d steps; is it a livelock?", ErrLimit, s.steps)
			return
		default:
			return
		}
	}
}

func (s *simulation) begin(a *actor) {
	s.steps++
	arch.StoreRelease(&s.progress, uint32(s.steps))
	s.current = a
}

func (s *simulation) advance() bool {
	if !s.clock.advance() {
		return false
	}
	s.fingerprint.add(uint64(s.clock.now))
	if most := s.config.MaxTime; most > 0 && s.elapsed() > most {
		s.clock.now = origin + int64(most)
		s.limit = fmt.Errorf("%w: %v of virtual time", ErrLimit, most)
	}
	return s.limit == nil
}

func (s *simulation) retire(a *actor) {
	last := len(s.actors) - 1
	s.actors[a.index], s.actors[last].index = s.actors[last], a.index
	s.actors[last], s.actors = nil, s.actors[:last]
	a.process.threads--
}

// oldestFirst returns the threads that have not ended.
func (s *simulation) oldestFirst() []*actor {
	return slices.SortedFunc(slices.Values(s.actors), func(a, b *actor) int { return cmp.Compare(a.number, b.number) })
}

// tearDown ends every thread. Once the run is over each wait calls Goexit, so one
// resumption is enough.
func (s *simulation) tearDown() {
	s.over.Store(true)
	for len(s.actors) > 0 {
		for _, a := range slices.Backward(s.oldestFirst()) {
			a.thread.Unpublish()
			s.begin(a)
			a.thread.Stack().Resume()
			if !a.thread.Ended() {
				a.thread.Abandon()
			}
			s.retire(a)
		}
	}
}

// inside reports whether the run goes on and the caller is part of it. An outsider
// fails it, for having done what.
func (s *simulation) inside(what string) bool {
	if s.over.Load() {
		return false
	}
	if me := thread.Current(); me == s.driver || me.Home().Simulation == thread.Simulation(s) {
		return true
	}
	s.fail(fmt.Errorf("%w: a goroutine outside the simulation %s%s", ErrNondeterministic, what, callersPlace()))
	return false
}

func (s *simulation) Random() uint64 {
	s.fingerprint.add(0)
	return s.chance.next()
}

func (s *simulation) Escaped(what string) {
	s.fail(fmt.Errorf("%w: %v %s%s", ErrNondeterministic, s.current, what, callersPlace()))
}

// interleave is a point at which the current thread, if any, may be preempted.
func (s *simulation) interleave() {
	if s.current != nil {
		s.current.thread.Interleave()
	}
}

func (s *simulation) Preempt() {
	if s.current == nil { // an alarm is ringing on the stack of a thread that has left
		return
	}
	s.current.Calm = s.picker.calm()
	if s.preemptible() && s.picker.preempts(s.current) {
		s.preempt()
	}
}

func (s *simulation) preemptible() bool {
	return !s.undisturbed && !s.over.Load() && !s.current.thread.Ended()
}

func (s *simulation) preempt() {
	s.preempting = true
	s.current.thread.Yield()
	s.preempting = false
}
