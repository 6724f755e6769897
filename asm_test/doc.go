// Package asmtest checks the assembly switch from outside, through the public API:
// registers and frames, signals, overflow, Go's tools, the ways that a program can
// be built, and the other CPU under QEMU.
package asmtest
