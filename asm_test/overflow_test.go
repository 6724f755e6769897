package asmtest

import (
	"math"
	"runtime/debug"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/bench/measure"
	"github.com/weft/weft/internal/testkit"
)

// Its frames are large and barely touched, so that a gigabyte of them is cheap.
//
//go:noinline
func runaway(n int) int {
	if n < 0 {
		var unused [100 << 10]byte
		return int(unused[-n])
	}
	return runaway(n+1) + 1
}

func TestOverflowGivesGosMessage(t *testing.T) {
	testkit.NeedAssembly(t)
	for name, limit := range map[string]int{"default": 1_000_000_000, "raised": math.MaxInt} {
		t.Run(name, func(t *testing.T) {
			testkit.Crashes(t, nil, func() {
				debug.SetMaxStack(limit)
				weft.Go(func() { t.Log(runaway(0)) }).Join()
			}, "goroutine stack exceeds", "fatal error: stack overflow", "asm_test.runaway")
		})
	}
}

func TestSetMaxStackIsObeyed(t *testing.T) {
	testkit.Crashes(t, nil, func() {
		weft.Go(func() {}).Join()
		debug.SetMaxStack(1 << 20)
		weft.Virtual().Scheduler(weft.SchedulerFunc(func(r weft.Runnable) error {
			r.Run()
			return nil
		})).Start(func() { measure.Descend(4<<20/measure.FrameBytes*4, func() {}) }).Join()
	}, "exceeds 1048576-byte limit")
}
