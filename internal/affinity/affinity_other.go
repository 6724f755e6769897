//go:build !linux

// Package affinity binds OS threads to CPUs.
package affinity

import "errors"

// Check fails, so the rest is never called.
func Check([]int) error { return errors.ErrUnsupported }

// Bind does nothing.
func Bind(int) {}

// OnMainThread reports false.
func OnMainThread() bool { return false }
