//go:build amd64 || arm64

package arch

// Spin tells the CPU n times, at some tens of nanoseconds each, that the caller is
// waiting for another core. n must be positive.
func Spin(n int)
