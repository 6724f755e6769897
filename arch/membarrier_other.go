//go:build !linux

package arch

func membarrier() bool { return false }
