package task

import (
	"context"
	"sync/atomic"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/park"
)

// A Scope owns subtasks, none of which outlives it. The thread or goroutine that
// opens it is its owner, and alone may call Join and Close.
type Scope struct {
	ctx     lazyContext
	joiner  Joiner // nil for the default policy
	limiter *limiter
	verdict atomic.Pointer[verdict] // set by the first cancellation
	joined  atomic.Bool             // its subtasks have all ended

	// A scope that a subtask opens with its own context is linked: the outer scope
	// cancels it directly. Any other watches its context, if that can end.
	linked    bool
	unwatch   func() bool
	stopTimer context.CancelFunc

	joining, closed bool // the owner's

	group group
}

// A verdict is why a scope was cancelled.
type verdict struct {
	cause    error
	byJoiner bool // the joiner decides what Join returns
}

// Open opens a scope, which is cancelled when ctx ends. The caller must close it,
// as a rule with defer. Its subtasks inherit the scoped values that are bound now.
func Open(ctx context.Context, opts ...Option) *Scope {
	if ctx == nil {
		panic("task: Open with a nil context")
	}
	o, me, s := resolve(opts), thread.Current(), new(Scope)
	if o.timed {
		ctx, s.stopTimer = weft.WithTimeoutCause(ctx, o.timeout, weft.ErrTimeout)
	}
	if o.limit > 0 {
		s.limiter = &limiter{free: o.limit}
	}
	s.ctx.parent, s.joiner, s.group.factory = ctx, o.joiner, o.factory
	s.group.container.Name, s.group.container.Scope = o.name, (*closer)(s)
	outer := scopeOf(me.Container())
	s.linked = outer != nil && ctx == context.Context(&outer.ctx)
	me.EnterScope(&s.group.container)
	if s.linked {
		if v := outer.verdict.Load(); v != nil {
			s.follow(outer, v)
		}
	} else if ctx.Done() != nil {
		s.unwatch = park.AfterFunc(me, ctx, s.checkContext)
	}
	return s
}

// scopeOf returns nil unless c is a scope's.
func scopeOf(c *thread.Container) *Scope {
	if c == nil {
		return nil
	}
	s, _ := c.Scope.(*closer)
	return (*Scope)(s)
}

// Context returns the subtasks' context. It ends when s is cancelled, with the
// reason as its cause, or is closed.
func (s *Scope) Context() context.Context { return &s.ctx }

// Cancel cancels s, and has Join return [ErrCanceled]. Any thread may call it.
func (s *Scope) Cancel() { s.cancel(&verdict{cause: ErrCanceled}) }

// Canceled reports whether s has been cancelled, for whatever reason.
func (s *Scope) Canceled() bool {
	s.checkContext()
	return s.verdict.Load() != nil
}

// checkContext cancels s if its context has ended, which its watch may not have noticed yet.
func (s *Scope) checkContext() {
	if s.verdict.Load() == nil && s.ctx.parent.Err() != nil {
		s.cancel(&verdict{cause: endOf(s.ctx.parent)})
	}
}

// stopped is Canceled without the walk up a chain of linked contexts. Nobody can
// have seen the end of one that has not been made.
func (s *Scope) stopped() bool {
	if s.unwatch != nil || s.ctx.made.Load() != nil {
		s.checkContext()
	}
	return s.verdict.Load() != nil
}

func (s *Scope) cancel(v *verdict) {
	if !s.verdict.CompareAndSwap(nil, v) {
		return
	}
	running := s.group.seal()
	s.ctx.cancel(v.cause)
	for _, k := range running {
		for c := k.Thread.OpenScope(); c != nil && c.Owner == k.Thread; c = c.Parent {
			if inner := scopeOf(c); inner.linked {
				inner.follow(s, v)
			}
		}
		k.Interrupt(true)
	}
	if s.limiter != nil {
		s.group.container.Owner.Signal(thread.Wakeup)
	}
}

// follow cancels s because outer, to which it is linked, has the verdict v.
func (s *Scope) follow(outer *Scope, v *verdict) {
	outer.ctx.cancel(v.cause) // in case whoever cancelled it has yet to
	s.checkContext()
}

// Join waits until every subtask has ended, and may be called once. It returns:
//
//   - the first failure, or with a [Joiner] what that says;
//   - [weft.ErrTimeout] if the scope timed out first;
//   - an error that matches the context's error and cause, if that ended first;
//   - [weft.ErrInterrupted] if the owner is interrupted, which cancels the scope.
func (s *Scope) Join() error { return s.join(&park.Wait{Interruptible: true}) }

// JoinContext is Join that ignores interrupts, and cancels the scope when ctx ends.
func (s *Scope) JoinContext(ctx context.Context) error { return s.join(&park.Wait{Context: ctx}) }

func (s *Scope) join(w *park.Wait) error {
	me := s.owner("Join")
	if s.joining || s.closed {
		panic("task: Join of a scope that has been joined or closed")
	}
	s.joining = true
	err := s.group.drain(me, w)
	if err != nil {
		err = s.giveUp(me, err)
	}
	s.joined.Store(true)
	if err != nil {
		return err
	}
	if !s.linked {
		s.checkContext()
	}
	if v := s.verdict.Load(); v != nil && !v.byJoiner {
		return v.cause
	}
	if s.joiner != nil {
		return s.joiner.Err()
	}
	return nil
}

// giveUp cancels s because its owner's wait ended with err, and returns Join's error.
func (s *Scope) giveUp(me *thread.Thread, err error) error {
	// The cancellation of an outer scope both interrupts and ends the context,
	// which says why.
	if s.ctx.parent.Err() != nil && scopeOf(me.Container()) != nil {
		err = endOf(s.ctx.parent)
	}
	s.cancel(&verdict{cause: err})
	s.group.drain(me, &park.Wait{})
	return err
}

// Close cancels the subtasks that are left, and waits for them even if the owner is
// interrupted. A second Close does nothing. If scopes that were opened later are
// still open, or a scoped value has been bound since Open, it closes them all and
// panics with [weft.ErrStructure].
func (s *Scope) Close() {
	me, c := s.owner("Close"), &s.group.container
	if s.closed {
		return
	}
	inner := me.CloseScopes(func(open *thread.Container) bool { return open != c })
	(*closer)(s).ForceClose()
	if inner {
		thread.Violation("a scope was closed before those inside it")
	} else if me.Rebound(c) {
		thread.Violation("a scope was closed under a binding that was made after Open")
	}
}

func (s *Scope) owner(method string) *thread.Thread {
	me := thread.Current()
	if me != s.group.container.Owner {
		panic("task: " + method + " by a thread that did not open the scope")
	}
	return me
}

// A closer is a Scope as its owner's thread sees it.
type closer Scope

func (c *closer) ForceClose() {
	s, me := (*Scope)(c), c.group.container.Owner
	s.closed = true
	if !s.joined.Load() {
		s.Cancel()
		s.group.drain(me, &park.Wait{})
		s.joined.Store(true)
	}
	if s.unwatch != nil {
		s.unwatch()
	}
	if v := s.verdict.Load(); v != nil {
		s.ctx.cancel(v.cause)
	}
	s.ctx.release()
	if s.stopTimer != nil {
		s.stopTimer()
	}
	me.LeaveScope()
}
