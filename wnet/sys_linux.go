package wnet

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// inheritsOptions says that an accepted connection has its listener's TCP options.
const inheritsOptions = true

const optionReusePort = unix.SO_REUSEPORT

func accept(listening int) (int, syscall.Sockaddr, error) {
	return syscall.Accept4(listening, syscall.SOCK_NONBLOCK|syscall.SOCK_CLOEXEC)
}

func setKeepAliveTimes(fd, idle, interval int) {
	syscall.SetsockoptInt(fd, syscall.IPPROTO_TCP, unix.TCP_KEEPIDLE, idle)
	syscall.SetsockoptInt(fd, syscall.IPPROTO_TCP, unix.TCP_KEEPINTVL, interval)
}

func writeVectors(fd int, v [][]byte) (int, error) { return unix.Writev(fd, v) }
