package thread

import (
	"sync/atomic"
	"unsafe"

	"github.com/weft/weft/stack"
)

const bindingChains = 8

// Bindings is an immutable hash table of scoped values. Binding one more copies
// only the heads of its chains, and a subtask shares its scope's table as it is.
type Bindings struct{ chains [bindingChains]*Binding }

// A Binding heads a struct that also holds the value.
type Binding struct {
	key  *BindingKey
	next *Binding
}

// A BindingKey identifies a scoped value by its address. Its zero value works.
type BindingKey struct{ chain uint32 }

var bindingKeys atomic.Uint32

// NewBindingKey spreads keys over the chains.
func NewBindingKey() BindingKey { return BindingKey{bindingKeys.Add(1)} }

// Add binds key, in a table that nobody else has seen yet.
func (b *Bindings) Add(key *BindingKey, binding *Binding) {
	head := &b.chains[key.chain%bindingChains]
	binding.key, binding.next = key, *head
	*head = binding
}

// Find returns key's innermost binding, or nil. b may be nil.
func (b *Bindings) Find(key *BindingKey) *Binding {
	if b == nil {
		return nil
	}
	found := b.chains[key.chain%bindingChains]
	for found != nil && found.key != key {
		found = found.next
	}
	return found
}

// Bindings returns those in force on the caller, t, or nil.
func (t *Thread) Bindings() *Bindings {
	if x := t.extras.Load(); x != nil && x.bindings != nil {
		return x.bindings
	}
	if atomic.LoadUint32(&t.status)&inTask != 0 {
		return (*Task)(unsafe.Pointer(t)).Container.Bindings
	}
	return nil
}

// Rebound reports whether the caller, t, is under a binding of its own making that
// the threads of c do not inherit.
func (t *Thread) Rebound(c *Container) bool {
	x := t.extras.Load()
	return x != nil && x.rebindings > 0 && x.bindings != c.Bindings
}

// Bind calls fn on the caller, t, with the new table b in force.
func (t *Thread) Bind(b *Bindings, fn func()) {
	x := t.Extras()
	outer, returned := x.bindings, false
	x.bindings = b
	x.rebindings++
	defer func() {
		if Current() != t || x.bindings != b {
			Violation("a continuation was suspended inside a scoped value's binding")
		}
		leftOpen := t.CloseScopes(func(c *Container) bool { return c.Bindings == b })
		x.bindings = outer
		x.rebindings--
		if leftOpen && returned { // otherwise a panic is under way, and says more
			Violation("a scope outlived the binding that it was opened in")
		}
	}()
	fn()
	returned = true
}

// Lookup returns the caller's innermost binding of key, or nil.
func (key *BindingKey) Lookup() *Binding {
	if h := stack.Here(); h.Thread != nil { // Current, by hand: one more call would show
		return of(h).Bindings().Find(key)
	}
	return Current().Bindings().Find(key)
}
