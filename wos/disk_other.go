//go:build !linux

package wos

import "os"

// O_DIRECT bypasses the page cache on Linux. Here it does nothing.
const O_DIRECT = 0

func newDisk(f *os.File, _ int) backend { return blocking{f} }
