// Package locks is what diagnostics can learn of package wsync's locks.
//
// A thread that is trying to take a lock has a thread.Blocker whose Resource is a
// [Lock]. The Resource of any other wait, one for a notify included, is not.
package locks

import "github.com/weft/weft/internal/thread"

// A Lock stands for a mutex or a monitor. Two are equal if they stand for the same
// one. Its Holder is nil while it is free, or held only by readers.
type Lock = thread.Lock
