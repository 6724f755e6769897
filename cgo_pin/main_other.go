//go:build !linux

package cgopin

// onMainThread cannot tell without cgo.
func onMainThread() bool { return true }
