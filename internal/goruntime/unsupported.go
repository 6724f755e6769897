//go:build !(linux && (amd64 || arm64) && !go1.28 && !race && !msan && !asan && !goexperiment.cgocheck2)

package goruntime

import "unsafe"

// Supported reports whether this build can run the assembly engine at all.
const Supported = false

// Probe fails in this build before anything reaches these.

const unreachable = "weft: runtime internals used in a build that has none"

func typelinks() ([]unsafe.Pointer, [][]int32)                               { panic(unreachable) }
func findfunc(uintptr) funcInfo                                              { panic(unreachable) }
func procPin() int                                                           { panic(unreachable) }
func procUnpin()                                                             { panic(unreachable) }
func gopark(func(G, unsafe.Pointer) bool, unsafe.Pointer, uint8, uint8, int) { panic(unreachable) }
func goready(G, int)                                                         { panic(unreachable) }
func osyield()                                                               { panic(unreachable) }
func markingFlag() *bool                                                     { panic(unreachable) }

// ProcessorHint returns a small number that goroutines running at the same time
// seldom share.
func ProcessorHint() int { return int(uint32(Current()) * 0x9e3779b1 >> 28) }
