//go:build unix && !linux

package wnet

import (
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// inheritsOptions says that an accepted connection has its listener's TCP options.
const inheritsOptions = false

const optionReusePort = 0x200 // on macOS and the BSDs

func accept(listening int) (int, syscall.Sockaddr, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, peer, err := syscall.Accept(listening)
	if err == nil {
		syscall.CloseOnExec(fd)
		syscall.SetNonblock(fd, true)
	}
	return fd, peer, err
}

// setKeepAliveTimes leaves the system's times, except on macOS.
func setKeepAliveTimes(fd, idle, interval int) {
	const darwinKeepAlive, darwinKeepInterval = 0x10, 0x101
	if runtime.GOOS == "darwin" {
		syscall.SetsockoptInt(fd, syscall.IPPROTO_TCP, darwinKeepAlive, idle)
		syscall.SetsockoptInt(fd, syscall.IPPROTO_TCP, darwinKeepInterval, interval)
	}
}

func writeVectors(fd int, v [][]byte) (int, error) { return unix.SendmsgBuffers(fd, v, nil, nil, 0) }
