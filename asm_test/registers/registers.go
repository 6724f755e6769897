//go:build amd64 || arm64

// Package registers reads the CPU's registers for the tests of the switch. A test
// file cannot have assembly of its own.
package registers

// A Snapshot is the registers that Go code relies on, as its caller has them.
type Snapshot struct {
	SP, FP, G uintptr
	Zero      uint64 // the register that Go keeps at zero
}

// Take must be called directly by the function of interest.
//
//go:noescape
func Take(s *Snapshot)

// Scramble fills every register that a call may change with junk.
func Scramble()
