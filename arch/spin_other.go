//go:build !amd64 && !arm64

package arch

import "runtime"

// Spin lets another core make progress.
func Spin(int) { runtime.Gosched() }
