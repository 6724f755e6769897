package weft

import (
	"maps"
	"unsafe"

	"github.com/weft/weft/internal/thread"
)

// A ThreadLocal is a variable of which each thread has its own copy, until it ends.
// A thread that uses none pays nothing. The zero ThreadLocal starts at T's zero
// value, and must not be copied after its first use.
//
// Threads are cheap and many, so a ThreadLocal is a poor cache. To pass a value down
// a call, prefer a [ScopedValue].
type ThreadLocal[T any] struct {
	initial     func() T
	inheritable bool
}

// NewThreadLocal returns a thread local whose first value in each thread is the
// result of initial, or if that is nil the zero value.
func NewThreadLocal[T any](initial func() T) *ThreadLocal[T] {
	return &ThreadLocal[T]{initial: initial}
}

// NewInheritableThreadLocal is NewThreadLocal, but a new thread begins with the value
// that its creator had, if any, when it was created. See [Builder.InheritLocals].
func NewInheritableThreadLocal[T any](initial func() T) *ThreadLocal[T] {
	return &ThreadLocal[T]{initial: initial, inheritable: true}
}

// Get returns the caller's value, and first initialises it if it has none.
func (l *ThreadLocal[T]) Get() (v T) {
	if x := thread.Current().ExtrasIfAny(); x != nil {
		if box, ok := (*l.table(x))[unsafe.Pointer(l)]; ok {
			return *box.(*T)
		}
	}
	if l.initial != nil {
		v = l.initial()
		l.Set(v)
	}
	return v
}

// Set sets the caller's value.
func (l *ThreadLocal[T]) Set(v T) {
	table := l.tableToChange()
	if box, ok := table[unsafe.Pointer(l)]; ok && !l.inheritable {
		*box.(*T) = v
	} else {
		table[unsafe.Pointer(l)] = new(v)
	}
}

// Remove drops the caller's value, so that the next Get initialises it again.
func (l *ThreadLocal[T]) Remove() { delete(l.tableToChange(), unsafe.Pointer(l)) }

func (l *ThreadLocal[T]) table(x *thread.Extras) *thread.Locals {
	if l.inheritable {
		return &x.Heritable
	}
	return &x.Locals
}

func (l *ThreadLocal[T]) tableToChange() thread.Locals {
	table := l.table(thread.Current().Extras())
	if *table == nil {
		*table = thread.Locals{}
	} else if l.inheritable {
		*table = maps.Clone(*table)
	}
	return *table
}
