package sim

import (
	"container/list"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weft/weft/internal/thread"
)

// Package context tells of a cancellation only from a goroutine of its own, at a
// moment that no seed decides. So a simulation polls the contexts that are waited for:
// whenever no thread is ready, and otherwise at a constant cost for each step.
type vigils struct {
	all       []*vigil
	byChannel map[<-chan struct{}]*vigil
	credit    int // contexts that may be polled
}

const pollsPerStep = 8

type vigil struct {
	done   <-chan struct{}
	alarms list.List // of thread.Alarm; nil once it is out of the list
}

func (s *simulation) Watch(ctx context.Context, alarm thread.Alarm) (stop func() bool) {
	if at, ok := ctx.Deadline(); ok && ctx.Value(virtualDeadline{}) != at {
		s.Escaped("waited for a context whose deadline is in real time; use weft.WithTimeout")
	}
	vs, done := &s.vigils, ctx.Done()
	v := vs.byChannel[done]
	if v == nil {
		if vs.byChannel == nil {
			vs.byChannel = map[<-chan struct{}]*vigil{}
		}
		v = &vigil{done: done}
		vs.all, vs.byChannel[done] = append(vs.all, v), v
	}
	e := v.alarms.PushBack(alarm)
	return func() bool {
		if !s.inside("cancelled a simulated context") || e.Value == nil {
			return false
		}
		v.alarms.Remove(e)
		e.Value = nil
		return true
	}
}

func (vs *vigils) afterStep() {
	if len(vs.all) > 0 {
		if vs.credit += pollsPerStep; vs.credit >= len(vs.all) {
			vs.poll()
		}
	}
}

// poll rings the alarms of the contexts that have ended, and reports whether there were any.
func (vs *vigils) poll() bool {
	vs.credit = 0
	var ended []*vigil
	vs.all = slices.DeleteFunc(vs.all, func(v *vigil) bool {
		if v.alarms.Len() > 0 {
			select {
			case <-v.done:
				ended = append(ended, v)
			default:
				return false
			}
		}
		delete(vs.byChannel, v.done)
		return true
	})
	for _, v := range ended {
		for e := v.alarms.Front(); e != nil; e = v.alarms.Front() {
			alarm := v.alarms.Remove(e).(thread.Alarm)
			e.Value = nil
			alarm.Ring()
		}
	}
	return len(ended) > 0
}

type virtualDeadline struct{}

// A trigger is the parent of a context that times out in virtual time. Only a parent
// can give a standard context, and so its descendants, the error DeadlineExceeded.
// Package context registers the child through the AfterFunc method, with no goroutine.
type trigger struct {
	context.Context // holds the cause
	deadline        time.Time
	timedOut        atomic.Bool
	endChild        func()
}

// neverClosed differs from the embedded context's channel, or the child would attach to that.
var neverClosed = make(chan struct{})

func (t *trigger) Deadline() (time.Time, bool) { return t.deadline, true }
func (t *trigger) Done() <-chan struct{}       { return neverClosed }

func (t *trigger) Err() error {
	if t.timedOut.Load() {
		return context.DeadlineExceeded
	}
	return t.Context.Err()
}

func (t *trigger) Value(key any) any {
	if key == (virtualDeadline{}) {
		return t.deadline
	}
	return t.Context.Value(key)
}

func (t *trigger) AfterFunc(fn func()) func() bool {
	t.endChild = fn
	return func() bool { return true }
}

// pass ends the child if t has ended.
func (t *trigger) pass() {
	if t.Err() != nil {
		t.endChild()
	}
}

// A timedContext is a trigger's child. It shows its parent's end before the next poll.
type timedContext struct {
	context.Context
	trigger *trigger
}

func (c timedContext) Done() <-chan struct{} {
	c.trigger.pass()
	return c.Context.Done()
}

func (c timedContext) Err() error {
	c.trigger.pass()
	return c.Context.Err()
}

func (s *simulation) WithTimeout(parent context.Context, d time.Duration, cause error) (context.Context, context.CancelFunc) {
	inner, setCause := context.WithCancelCause(parent)
	t := &trigger{Context: inner, deadline: s.clock.Now().Add(d)}
	if at, ok := parent.Deadline(); ok && at.Before(t.deadline) {
		t.deadline = at
	}
	child, cancel := context.WithCancel(t)
	if cause == nil {
		cause = context.DeadlineExceeded
	}
	expire := func() {
		if inner.Err() == nil {
			setCause(cause)
			t.timedOut.Store(true)
		}
		t.pass()
	}
	if d <= 0 {
		expire()
	}
	timer, unwatch := s.clock.after(d, expire), func() bool { return false }
	if parent.Done() != nil {
		unwatch = s.Watch(parent, thread.Alarm{Func: t.pass})
	}
	return timedContext{child, t}, func() {
		t.pass()
		cancel()
		setCause(nil)
		s.clock.Stop(timer)
		unwatch()
	}
}
