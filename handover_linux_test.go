package weft_test

import (
	"syscall"
	"testing"
)

func init() {
	unseenStops["system call"] = func(t *testing.T) (wait, release func()) {
		var pipe [2]int
		if err := syscall.Pipe(pipe[:]); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { syscall.Close(pipe[0]) })
		return func() { syscall.Read(pipe[0], make([]byte, 1)) }, func() { syscall.Close(pipe[1]) }
	}
}
