//go:build !amd64 && !arm64

package goruntime

func globalReads(uintptr, []byte) []globalRead { return nil }
