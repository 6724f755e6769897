//go:build !unix

package wnet

import (
	"errors"
	"net"
	"os"
	"syscall"
	"time"
)

// Here the sockets are package net's own.

func adopt(c net.Conn) (net.Conn, error)                       { return c, nil }
func adoptPacketConn(c net.PacketConn) (net.PacketConn, error) { return c, nil }

func adoptListener(l net.Listener, _ time.Duration, _ bool) (net.Listener, error) { return l, nil }

func reusePort(syscall.RawConn) error { return os.NewSyscallError("setsockopt", errors.ErrUnsupported) }
