// Package wnet is package net for virtual threads. A thread that waits on one of
// these sockets unmounts, so a server can give each of a million connections a
// thread of its own:
//
//	l, err := wnet.Listen("tcp", "localhost:7000")
//	...
//	wnet.Serve(l, func(c net.Conn) { io.Copy(c, c) })
//
// The sockets are ordinary [net.Conn], [net.Listener] and [net.PacketConn] values,
// with package net's addresses, deadlines and errors, and any goroutine may use
// them. There are two differences. A wait ends with weft.ErrInterrupted if its
// thread is interrupted, and the socket stays usable. And a socket that is dropped
// without Close is not closed by the collector.
//
// Most of an idle connection's memory is usually its read buffer. [ReadPooled] waits
// without one.
//
// Inside package sim, the same calls use the simulated network.
package wnet
