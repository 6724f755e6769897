//go:build !unix

package measure

import "errors"

// CPU is not available on this system.
func CPU() float64 {
	Check(errors.ErrUnsupported)
	return 0
}
