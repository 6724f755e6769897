//go:build !linux

package stack

func reserve(uintptr) (base uintptr, ok bool) { return 0, false }

func discard(base, size uintptr) {}
