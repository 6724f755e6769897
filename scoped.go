package weft

import (
	"context"
	"unsafe"

	"github.com/weft/weft/internal/thread"
)

// ErrStructure is matched by the value of the panic that reports scopes and
// bindings that are not nested properly.
var ErrStructure = thread.ErrStructure

// A ScopedValue is an implicit parameter: it has a value for the length of one call,
// on the thread that makes the call and in the subtasks of the scopes that are opened
// inside it. Other threads do not inherit it. It must not be copied.
type ScopedValue[T any] struct{ key thread.BindingKey }

// NewScopedValue returns a scoped value that is not bound anywhere.
func NewScopedValue[T any]() *ScopedValue[T] { return &ScopedValue[T]{thread.NewBindingKey()} }

type binding[T any] struct {
	thread.Binding // first, so that the two convert
	value          T
	table          thread.Bindings
}

// With calls fn with s bound to v, hiding any outer binding. If fn leaves a scope
// open, With closes it and panics with [ErrStructure]. Bindings belong to the thread,
// so a continuation must not yield from inside fn.
func (s *ScopedValue[T]) With(v T, fn func()) {
	me := thread.Current()
	b := &binding[T]{value: v}
	if outer := me.Bindings(); outer != nil {
		b.table = *outer
	}
	b.table.Add(&s.key, &b.Binding)
	me.Bind(&b.table, fn)
}

// Get returns the value of the caller's innermost binding of s, and whether it has one.
func (s *ScopedValue[T]) Get() (T, bool) { return valueOf[T](s.key.Lookup()) }

// From is Get for the bindings that ctx carries. See [CarryBindings].
func (s *ScopedValue[T]) From(ctx context.Context) (T, bool) {
	return valueOf[T](carriedBy(ctx).Find(&s.key))
}

func valueOf[T any](b *thread.Binding) (v T, bound bool) {
	if b != nil {
		return (*binding[T])(unsafe.Pointer(b)).value, true
	}
	return v, false
}

type carried struct{}

// CarryBindings returns a context that carries all the caller's bindings, to where
// they are not inherited: a goroutine, an executor's task, or a library's callback.
func CarryBindings(parent context.Context) context.Context {
	return context.WithValue(parent, carried{}, thread.Current().Bindings())
}

// WithBindings calls fn with the bindings that ctx carries, in place of the caller's.
func WithBindings(ctx context.Context, fn func()) {
	table := new(thread.Bindings) // a table's address identifies the call that it is bound for
	if b := carriedBy(ctx); b != nil {
		*table = *b
	}
	thread.Current().Bind(table, fn)
}

func carriedBy(ctx context.Context) *thread.Bindings {
	b, _ := ctx.Value(carried{}).(*thread.Bindings)
	return b
}
