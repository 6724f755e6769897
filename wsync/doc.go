// Package wsync has locks, monitors, channels and other synchronisers that park the
// waiting thread, and leave its carrier free. They work alike between virtual
// threads, platform threads and plain goroutines. Zero values are ready to use, and
// none may be copied after its first use.
//
// [Mutex], [RWMutex], [Cond], [WaitGroup] and [Once] are drop-ins for package sync's,
// and [Chan] with [Select] stands in for Go's channels. [Monitor], [ReentrantMutex],
// [ReentrantRWMutex], [Semaphore], [Latch], [Barrier] and [Map] are what a Java
// programmer expects.
//
// # Giving up
//
// A wait that returns an error comes in up to four forms:
//
//	c.Recv()            until the thread is interrupted: weft.ErrInterrupted
//	c.RecvTimeout(d)    likewise, and for at most d: weft.ErrTimeout
//	c.RecvContext(ctx)  until ctx ends, ignoring interrupts: ctx.Err()
//	c.TryRecv()         not at all
//
// An interrupt or a context that has already ended fails the call even if it need
// not wait. A call that fails has had no effect. Waits that return no error, such
// as Lock, go on through an interrupt and leave the flag set.
package wsync
