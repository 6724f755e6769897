//go:build race

package goruntime

import "runtime"

// Race reports whether the race detector is built in.
const Race = true

// HideSync hides the caller's synchronisation from the race detector until
// ShowSync. Without it weft's own bookkeeping would order unrelated threads and
// mask their races. Functions that use it must be go:norace.
func HideSync() { runtime.RaceDisable() }

// ShowSync undoes HideSync.
func ShowSync() { runtime.RaceEnable() }
