// Package sim tests concurrent and distributed code by deterministic simulation.
//
// Inside [Run] one thread runs at a time, and a seed decides which. Time is virtual:
// it jumps to the next timer when every thread waits. Package wnet's sockets are on a
// simulated network, whose nodes can be delayed, cut off and crashed. So a rare
// failure is found by trying thousands of seeds, and then happens again, exactly, on
// any machine.
//
//	func TestElection(t *testing.T) {
//		sim.Test(t, func() {
//			// start nodes, inject faults, and call sim.Failf if an invariant breaks
//		})
//	}
//
// The code under test is ordinary weft code. It must start threads with weft or task,
// wait with weft, wsync and wnet, take the time from weft.Now and weft.WithTimeout, and
// take chance from [Rand]. Goroutines, Go's channels and locks, package time and the
// order of a map escape the seed, and are reported as [ErrNondeterministic] when they
// block a thread or change a replay.
package sim
