package coro

import (
	"iter"

	"github.com/weft/weft/stack"
)

// A puller is the state of one Pull or Pull2.
type puller[V any] struct {
	c     stack.Continuation
	scope Scope
	value V
	ok    bool
	done  bool // it has ended or been stopped
}

// Pull is iter.Pull on a continuation. It differs in three ways: a dropped
// iterator is collected without stop; next and stop may be called under any thread
// lock; and seq must call yield itself, not from a goroutine that it starts.
func Pull[V any](seq iter.Seq[V]) (next func() (V, bool), stop func()) {
	p := new(puller[V])
	p.init(func() { seq(func(v V) bool { return p.yield(v) }) })
	return func() (V, bool) { return p.next() }, p.stop
}

// Pull2 is iter.Pull2 on a continuation. See Pull.
func Pull2[K, V any](seq iter.Seq2[K, V]) (next func() (K, V, bool), stop func()) {
	type pair struct {
		k K
		v V
	}
	p := new(puller[pair])
	p.init(func() { seq(func(k K, v V) bool { return p.yield(pair{k, v}) }) })
	return func() (K, V, bool) {
		next, ok := p.next()
		return next.k, next.v, ok
	}, p.stop
}

func (p *puller[V]) init(body func()) {
	p.scope.init("iterator")
	p.c.Init(&p.scope.kind, func() {
		defer p.finish()
		body()
	})
}

func (p *puller[V]) finish() { p.value, p.ok, p.done = *new(V), false, true }

func (p *puller[V]) next() (V, bool) {
	if !p.done {
		p.c.Resume()
	}
	return p.value, p.ok
}

func (p *puller[V]) yield(v V) bool {
	if !p.done {
		p.value, p.ok = v, true
		stack.Suspend(&p.scope.kind)
	}
	return !p.done
}

func (p *puller[V]) stop() {
	if p.done {
		return
	}
	if p.finish(); p.c.Started() {
		p.c.Resume()
	}
}
