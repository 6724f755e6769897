// Package simnet is how package wnet reaches a simulated network, without either
// side importing the other.
package simnet

import (
	"context"
	"net"

	"github.com/weft/weft/internal/thread"
)

// A Network is a thread.Simulation that has sockets. Its methods are called on the
// simulated thread, with the arguments as the user gave them, and their results
// reach the user unchanged.
type Network interface {
	Listen(network, address string) (net.Listener, error)
	ListenPacket(network, address string) (net.PacketConn, error)
	// Dial also ends with an interrupt. ctx is never nil.
	Dial(ctx context.Context, network, address string) (net.Conn, error)
}

// Current returns the network of the caller's simulation, or nil outside one.
func Current() Network {
	sim := thread.Current().Home().Simulation
	if sim == nil {
		return nil
	}
	network, ok := sim.(Network)
	if !ok {
		panic("weft: this simulation has no network")
	}
	return network
}
