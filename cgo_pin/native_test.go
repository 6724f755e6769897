//go:build linux && cgo

package cgopin_test

import (
	"os"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/weft/weft"
	cgopin "github.com/weft/weft/cgo_pin"
	"github.com/weft/weft/coro"
	"github.com/weft/weft/internal/native"
	"github.com/weft/weft/internal/testkit"
)

func TestCThreadLocalsSurviveParks(t *testing.T) {
	testkit.BusyCollector(t)
	onThreads(t, 10, func(i int) {
		weft.Yield()
		cgopin.Do(func() {
			native.SetLocal(i)
			if waitAround(t); native.Local() != i {
				t.Error("the thread-local changed")
			}
		})
	})
}

func TestCallbackFromCPins(t *testing.T) {
	testkit.BusyCollector(t)
	onThreads(t, 10, func(i int) {
		me := weft.Current()
		intact := native.CallBack(i, func() {
			native.CallBack(i, func() { waitAround(t) })
			if waitAround(t); weft.Current() != me || testkit.Assembly() && cgopin.Pinned() != cgopin.NativeFrame {
				t.Error(weft.Current(), cgopin.Pinned())
			}
		})
		if weft.Yield(); !intact || cgopin.Pinned() != cgopin.NotPinned || native.Identity(i) != i {
			t.Error(intact, cgopin.Pinned())
		}
	})
}

func TestYieldUnderACFrameIsRefused(t *testing.T) {
	testkit.NeedAssembly(t)
	scope, within := coro.NewScope("outside C"), coro.NewScope("inside C")
	c := coro.New(scope, func() {
		native.CallBack(1, func() {
			testkit.Panics(t, "native frame", func() { coro.Yield(scope) })
			nested := coro.New(within, func() { coro.Yield(within) })
			nested.Run()
			nested.Freeze()
			nested.Run()
		})
		coro.Yield(scope)
	})
	if c.Run(); c.Done() || !c.Freeze() {
		t.Error("it did not suspend after the callback")
	}
	c.Run()
}

func TestPanicAndGoexitThroughC(t *testing.T) {
	onThreads(t, 10, func(i int) {
		testkit.Panics(t, "thrown", func() { native.CallBack(i, func() { panic("thrown") }) })
		if weft.Yield(); cgopin.Pinned() != cgopin.NotPinned {
			t.Error(cgopin.Pinned())
		}
		native.CallBack(i, runtime.Goexit)
	})
}

func TestThreadsRunWhileEveryCarrierIsInC(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	defer w.Close()
	fd, readers := r.Fd(), 3*runtime.GOMAXPROCS(0)
	var arrived atomic.Int32
	onThreads(t, readers+1, func(i int) {
		if i < readers {
			arrived.Add(1)
			native.Read(fd)
			return
		}
		for int(arrived.Load()) < readers {
			weft.Yield()
		}
		w.Write(make([]byte, readers))
	})
}
