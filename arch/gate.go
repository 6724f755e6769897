package arch

import (
	"reflect"
	"unsafe"
)

// A Gate is the closure of a function that is written in assembly, and switches.
//
// The return of a Go function that has switched is mispredicted, which costs more
// than a round trip. A function value cannot be inlined out of the way, so a
// generator's two are gates: they call Go before or after the switch, which is
// balanced, and go back to their own callers by a jump.
type Gate struct {
	code   uintptr // first, as in any closure
	target unsafe.Pointer
	shut   *bool
	helper unsafe.Pointer
}

// gateCode is set where the assembly exists.
var gateCode struct{ resume, suspend uintptr }

// gateWords is the most registers that a gate has room to spill.
const gateWords = 8

// FitsGate reports whether gates can pass a V, which must travel in registers.
func FitsGate[V any]() bool {
	return gateCode.resume != 0 && unsafe.Sizeof(*new(V)) <= gateWords*word && registersFor(reflect.TypeFor[V]()) <= gateWords
}

// registersFor returns at least the number of registers that Go passes a t in.
func registersFor(t reflect.Type) int {
	switch t.Kind() {
	case reflect.Array:
		return gateWords + 1
	case reflect.Struct:
		n := 0
		for i := range t.NumField() {
			n += registersFor(t.Field(i).Type)
		}
		return n
	case reflect.Complex64:
		return 2
	}
	return int((t.Size() + word - 1) / word)
}

// Resuming makes g a function that resumes h unless *shut, and then returns what
// results does. F must take nothing, and return a value that FitsGate and a bool.
func Resuming[F any](g *Gate, h *Handle, shut *bool, results F) F {
	return open(g, Gate{gateCode.resume, unsafe.Pointer(h), shut, nil}, results)
}

// Suspending makes g a function that passes its arguments to accept and suspends to
// scope, unless *shut, and then returns !*shut. F must take a value that FitsGate
// and return a bool; what accept returns is ignored.
func Suspending[F any](g *Gate, scope unsafe.Pointer, shut *bool, accept F) F {
	return open(g, Gate{gateCode.suspend, scope, shut, nil}, accept)
}

func open[F any](g *Gate, as Gate, helper F) F {
	as.helper = *(*unsafe.Pointer)(unsafe.Pointer(&helper))
	*g = as
	return *(*F)(unsafe.Pointer(&g))
}
