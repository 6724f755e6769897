package arch

import "github.com/klauspost/cpuid/v2"

// CacheLine is a distance at which two variables never share a cache line, or a
// pair of lines that is fetched together.
const CacheLine = 128

// hasLSE tells the arm64 switch that the CPU has single-instruction atomics.
//
//lint:ignore U1000 Only that assembly uses it.
var hasLSE = cpuid.CPU.Has(cpuid.ATOMICS)

// Stagger returns how far below its end the nth stack should start, so that the
// hot frames of stacks that are all aligned alike fall into different cache sets.
func Stagger(n int) uintptr {
	const linesApart, ways = 5, 8 // odd, so that every set is reached; the usual associativity
	line, l1 := max(cpuid.CPU.CacheLine, 64), max(cpuid.CPU.Cache.L1D, 32<<10)
	// Half a way at most, to leave the first frames within one page.
	return uintptr(n * linesApart % (l1 / ways / 2 / line) * line)
}
