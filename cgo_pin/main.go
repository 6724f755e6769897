package cgopin

import (
	"errors"
	"sync/atomic"

	"github.com/weft/weft"
)

// ErrNoMain is the error of OnMain in a program that has not called Main.
var ErrNoMain = errors.New("cgopin: OnMain without Main")

var mainThread atomic.Pointer[Pool]

// Main runs program on a virtual thread, and until that returns serves [OnMain] on
// the caller's OS thread. For that to be the process's main thread, as GUI and GL
// libraries demand, Go needs the lock taken during initialisation:
//
//	func init() { runtime.LockOSThread() }
//	func main() { cgopin.Main(run) }
//
// Main panics if it is called twice, or, on Linux, on another thread.
func Main(program func()) {
	Pin()
	defer Unpin()
	if !onMainThread() {
		panic("cgopin: Main is not on the main thread; call it from main, and runtime.LockOSThread from an init function")
	}
	p := new(Pool)
	if !mainThread.CompareAndSwap(nil, p) {
		panic("cgopin: Main called twice")
	}
	t := weft.Virtual().Name("main").Start(program)
	go func() {
		<-t.Done() // not a deferred call, which a crash would run too
		p.shut()
	}()
	p.work(func() { panic("cgopin: a function given to OnMain called runtime.Goexit") })
}

// OnMain runs fn on the thread that called [Main], as [Pool.Call] would.
func OnMain(fn func()) error {
	p := mainThread.Load()
	if p == nil {
		return ErrNoMain
	}
	return p.Call(fn)
}
