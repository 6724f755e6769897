// Package goruntime holds everything that weft knows about Go's runtime. No other
// package uses go:linkname or a runtime offset.
//
// Goroutine identity ([Current], [G.ID], [Local]) works in every build. The rest
// may be used only after [Probe] has returned nil: it finds offsets by field name
// through reflection, functions by name in the symbol table, and a few flags by
// disassembly, and fails unless each looks as expected.
package goruntime
