//go:build !race

package goruntime

// Race reports whether the race detector is built in.
const Race = false

// HideSync does nothing without the race detector.
func HideSync() {}

// ShowSync does nothing without the race detector.
func ShowSync() {}
