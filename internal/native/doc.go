// Package native is real C for the tests and benchmarks, since a test file cannot
// use cgo itself. It is empty in a build without cgo.
package native
