//go:build linux && (amd64 || arm64) && !go1.28 && !race && !msan && !asan && !goexperiment.cgocheck2

package goruntime

import (
	"syscall"
	"unsafe"
)

// Supported reports whether this build can run the assembly engine at all.
const Supported = true

// The linker allows these few names. Everything else is looked up by Probe.

//go:linkname typelinks reflect.typelinks
func typelinks() (sections []unsafe.Pointer, offsets [][]int32)

//go:linkname findfunc runtime.findfunc
func findfunc(pc uintptr) funcInfo

//go:linkname procPin runtime.procPin
func procPin() int

//go:linkname procUnpin runtime.procUnpin
func procUnpin()

//go:linkname gopark runtime.gopark
func gopark(commit func(G, unsafe.Pointer) bool, arg unsafe.Pointer, reason, traceReason uint8, skip int)

//go:linkname goready runtime.goready
func goready(g G, skip int)

//go:linkname writeBarrier runtime.writeBarrier
var writeBarrier struct {
	enabled bool
	_       [3]byte
	_       uint64
}

// osyield is safe on the scheduler's stack, and while pinned to a processor.
func osyield() { syscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0) }

func markingFlag() *bool { return &writeBarrier.enabled }

// ProcessorHint returns a small number that goroutines running at the same time
// seldom share.
func ProcessorHint() int {
	id := procPin()
	procUnpin()
	return id
}
