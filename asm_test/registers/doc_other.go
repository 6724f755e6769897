//go:build !amd64 && !arm64

// Package registers is empty on this CPU.
package registers
