// Package measure is what one side of a workload uses, in a process of its own, to
// take and report its figures. In every figure lower is better.
package measure

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Report prints one figure, for the parent process to read.
func Report(value float64, unit string) { fmt.Println(value, unit) }

// Steady calls round once to warm up, and then for half a second and at least three
// times. It returns the median time of a round, in nanoseconds.
func Steady(round func()) float64 {
	round()
	var times []float64
	for began := time.Now(); len(times) < 3 || time.Since(began) < 500*time.Millisecond; {
		times = append(times, Once(round))
	}
	return Median(times)
}

// PerOp reports the steady time of a round that does ops operations, in ns/op.
func PerOp(ops int, round func()) { Report(Steady(round)/float64(ops), "ns/op") }

// Once returns the nanoseconds that fn takes.
func Once(fn func()) float64 {
	began := time.Now()
	fn()
	return float64(time.Since(began))
}

// Median returns the middle of values, which it sorts.
func Median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// Resident returns the process's resident bytes, page tables included.
func Resident() float64 { return status("VmRSS") + status("VmPTE") }

// PeakResident returns the most bytes that the process has had resident.
func PeakResident() float64 { return status("VmHWM") }

func status(key string) float64 {
	text, err := os.ReadFile("/proc/self/status")
	Check(err)
	_, rest, _ := strings.Cut(string(text), "\n"+key+":")
	kib, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	Check(err)
	return kib * 1024
}

// Check ends a side that has gone wrong.
func Check(err error) {
	if err != nil {
		_, file, line, _ := runtime.Caller(1)
		fmt.Fprintf(os.Stderr, "%s:%d: %v\n", file, line, err)
		os.Exit(1)
	}
}

// Equal ends a side whose result is wrong.
func Equal[T comparable](got, want T) {
	if got != want {
		panic(fmt.Sprintf("wrong result: got %v, want %v", got, want))
	}
}

// FrameBytes is the size of one frame of Descend on amd64.
const FrameBytes = 96

// Descend calls bottom under depth frames.
//
//go:noinline
func Descend(depth int, bottom func()) int {
	var filler [8]int
	filler[depth%8] = depth
	if depth > 1 {
		return filler[Descend(depth-1, bottom)&7]
	}
	bottom()
	return 0
}
