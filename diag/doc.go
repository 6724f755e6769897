// Package diag tells why a program hangs or grows, while it runs.
//
//   - [Snapshot] lists every thread, frozen ones included, with the lock chains
//     and deadlocks among them.
//   - [StartRecording] samples waits, pins, the CPU and the collector, for a
//     [Report] or for profile-guided optimisation.
//   - [FindLeaks] finds the threads that can never wake, and what keeps growing.
//   - [Watch] calls back on a deadlock, a stall or a leak.
//   - [ReadMetrics] has the gauges, which [Expvar] and [MetricsHandler] publish.
//
// The weft command and package console do all of this from outside, through a Unix
// socket for the program's user alone. The program opens that with [Listen]; or it
// imports this package for its side effect, and is run with WEFT=diag=on:
//
//	import _ "github.com/weft/weft/diag"
//
// Nothing here needs a carrier, so it works while they are all stuck.
package diag
