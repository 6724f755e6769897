package weft

import (
	"fmt"
	"strconv"
	"sync/atomic"

	"github.com/weft/weft/carrier"
	"github.com/weft/weft/internal/homes"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/stack"
)

// A Builder makes threads. It is a value: each option returns a changed copy. The
// zero Builder is Virtual().
type Builder struct {
	home       *thread.Home // nil to inherit the creator's scheduler
	name       string
	counter    *atomic.Uint64 // if set, the next number to append to name
	onPanic    thread.PanicHandler
	stackLimit uintptr
	attachment *any
	noLocals   bool
}

// Virtual returns a builder of virtual threads.
func Virtual() Builder { return Builder{} }

// Platform returns a builder of threads that each have an OS thread for life.
func Platform() Builder { return Builder{home: thread.Platform} }

// Name gives each thread that name.
func (b Builder) Name(name string) Builder {
	b.name, b.counter = name, nil
	return b
}

// Numbered names the threads prefix followed by a number, counting from start.
// Copies of the result share the counter.
func (b Builder) Numbered(prefix string, start uint64) Builder {
	b.name, b.counter = prefix, new(atomic.Uint64)
	b.counter.Store(start)
	return b
}

// Scheduler has s run the threads, which must be virtual. Without this option a
// thread has the scheduler of the virtual thread that creates it, or the default.
func (b Builder) Scheduler(s Scheduler) Builder {
	if b.home == thread.Platform {
		panic("weft: a platform thread cannot have a Scheduler")
	}
	if s == nil {
		panic("weft: nil Scheduler")
	}
	b.home = homeOf(s)
	return b
}

// OnPanic has h handle a panic that would end one of the threads.
func (b Builder) OnPanic(h PanicHandler) Builder {
	b.onPanic = h.core()
	return b
}

// StackLimit limits each thread's stack to that many bytes, at least 16 KiB. A
// thread that is deeper than that when it parks or yields panics. On the assembly
// engine a runaway recursion also ends in Go's fatal stack overflow at the limit,
// and not at a gigabyte.
func (b Builder) StackLimit(bytes int) Builder {
	if bytes < thread.MinStackLimit {
		panic(fmt.Sprintf("weft: a stack limit of %d bytes is under the least, %d", bytes, thread.MinStackLimit))
	}
	b.stackLimit = uintptr(bytes)
	return b
}

// Attach gives each thread v as its [Thread.Attachment], before its scheduler sees it.
func (b Builder) Attach(v any) Builder {
	b.attachment = &v
	return b
}

// InheritLocals says whether the threads get copies of their creators' inheritable
// thread locals. By default they do.
func (b Builder) InheritLocals(inherit bool) Builder {
	b.noLocals = !inherit
	return b
}

// Start starts a thread that runs fn. If a custom scheduler refuses it, the thread
// has ended, and its Join returns the error.
func (b Builder) Start(fn func()) *Thread {
	here := stack.Here()
	t := b.build(here, fn)
	t.Start(here)
	return (*Thread)(t)
}

// Unstarted returns a thread that will run fn once its Start is called.
func (b Builder) Unstarted(fn func()) *Thread {
	t := b.build(stack.Here(), fn)
	t.Reserve()
	return (*Thread)(t)
}

// A Factory returns an unstarted thread that will run fn. It may return nil to decline.
type Factory func(fn func()) *Thread

// Factory returns a factory with b's settings and a copy of its counter. It is safe
// for concurrent use.
func (b Builder) Factory() Factory {
	if b.counter != nil {
		b = b.Numbered(b.name, b.counter.Load())
	}
	return b.Unstarted
}

func (b *Builder) homeFor(creator *stack.Host) *thread.Home {
	if b.home == nil {
		return homes.Inherited(creator)
	}
	_, custom := b.home.Driver.(*customDriver)
	if sim := homes.Simulator(creator); sim != nil {
		if custom { // the others promise nothing that the simulation does not
			sim.Escaped("gave a thread to another scheduler")
		}
		return homes.Inherited(creator)
	}
	if _, pool := b.home.Driver.(*carrier.Pool); b.home == defaultScheduler || pool && !creator.CanHost() {
		return homes.Default(creator)
	}
	return b.home
}

func (b *Builder) build(here *stack.Host, fn func()) *thread.Thread {
	t := newThread(b.homeFor(here), here, fn)
	if x := t.ExtrasIfAny(); x != nil && b.noLocals {
		x.Heritable = nil
	}
	if b.attachment != nil {
		t.Extras().Attachment.Store(b.attachment)
	}
	if b.counter != nil {
		t.Extras().Name = b.name + strconv.FormatUint(b.counter.Add(1)-1, 10)
	} else if b.name != "" {
		t.Extras().Name = b.name
	}
	if b.onPanic != nil {
		t.Extras().OnPanic = b.onPanic
	}
	if b.stackLimit != 0 {
		t.SetStackLimit(b.stackLimit)
	}
	return t
}
