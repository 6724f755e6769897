//go:build !weftmodel

// Package model checks a lock-free algorithm over every interleaving of its steps.
// The algorithm calls Step between its accesses to shared memory. Without the
// weftmodel build tag that compiles to nothing.
package model

// Step marks a point where another actor may run.
func Step() {}
