package coro

import (
	"iter"
	"unsafe"

	"github.com/weft/weft/arch"
	"github.com/weft/weft/stack"
)

// A puller is the state of one Pull or Pull2.
type puller[V any] struct {
	c           stack.Continuation // first, so that the two convert
	scope       Scope
	next, yield arch.Gate
	value       V
	done        bool // it has ended or been stopped
}

// Pull is iter.Pull on a continuation. It differs in three ways: a dropped
// iterator is collected without stop; next and stop may be called under any thread
// lock; and seq must call yield itself, not from a goroutine that it starts.
func Pull[V any](seq iter.Seq[V]) (next func() (V, bool), stop func()) {
	p := new(puller[V])
	take := func() (V, bool) { return p.value, !p.done }
	put := func(v V) bool { p.value = v; return true }
	var yield func(V) bool
	if arch.FitsGate[V]() {
		next, yield = gates(p, take, put)
	} else {
		next = func() (V, bool) { p.resume(); return take() }
		yield = func(v V) bool { return !p.done && put(v) && p.suspend() }
	}
	p.init(func() {
		defer p.finish()
		seq(yield)
	})
	return next, p.stop
}

// Pull2 is iter.Pull2 on a continuation. See Pull.
func Pull2[K, V any](seq iter.Seq2[K, V]) (next func() (K, V, bool), stop func()) {
	p := new(puller[pair[K, V]])
	take := func() (K, V, bool) { return p.value.k, p.value.v, !p.done }
	put := func(k K, v V) bool { p.value = pair[K, V]{k, v}; return true }
	var yield func(K, V) bool
	if arch.FitsGate[pair[K, V]]() {
		next, yield = gates(p, take, put)
	} else {
		next = func() (K, V, bool) { p.resume(); return take() }
		yield = func(k K, v V) bool { return !p.done && put(k, v) && p.suspend() }
	}
	p.init(func() {
		defer p.finish()
		seq(yield)
	})
	return next, p.stop
}

type pair[K, V any] struct {
	k K
	v V
}

// gates returns the next and yield that Pull would write in Go, only faster.
func gates[V, Next, Yield any](p *puller[V], take Next, put Yield) (Next, Yield) {
	return arch.Resuming(&p.next, (*arch.Handle)(unsafe.Pointer(p)), &p.done, take),
		arch.Suspending(&p.yield, unsafe.Pointer(&p.scope), &p.done, put)
}

func (p *puller[V]) init(body func()) {
	p.scope.init("iterator")
	p.c.Init(&p.scope.kind, body)
}

func (p *puller[V]) resume() {
	if !p.done {
		p.c.Resume()
	}
}

func (p *puller[V]) suspend() (more bool) {
	stack.Suspend(&p.scope.kind)
	return !p.done
}

func (p *puller[V]) finish() { p.value, p.done = *new(V), true }

func (p *puller[V]) stop() {
	if p.done {
		return
	}
	if p.finish(); p.c.Started() {
		p.c.Resume()
	}
}
