//go:build linux && cgo

package main

import (
	"runtime"

	"github.com/weft/weft/bench/measure"
	cgopin "github.com/weft/weft/cgo_pin"
	"github.com/weft/weft/internal/native"
)

func init() {
	calls := func(wrap func(func())) func() {
		return func() {
			sum := 0
			call := func() { sum += native.Identity(1) }
			measure.PerOp(million, func() {
				for sum = 0; sum < million; {
					wrap(call)
				}
			})
		}
	}
	direct := func(fn func()) { fn() }
	register(
		workload{name: "native/call", about: "call a C function that returns its argument", sides: versus(onThread(calls(direct)), calls(direct)), targets: faster(0.95)},
		workload{name: "native/pinned-call", about: "the same inside cgopin.Do; in Go, under LockOSThread", sides: versus(onThread(calls(cgopin.Do)), calls(underThreadLock))},
	)
}

func underThreadLock(fn func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	fn()
}
