//go:build unix && !(linux && (amd64 || arm64) && !race && !msan && !asan)

package park

import "syscall"

// Package syscall tells the sanitizers what the kernel reads and writes.

// largestCall is the most that every system takes at once.
const largestCall = 1 << 30

func (d *FD) sysRead(p []byte) (int, syscall.Errno) {
	return withErrno(syscall.Read(int(d.fd), p[:min(len(p), largestCall)]))
}

func (d *FD) sysWrite(p []byte) (int, syscall.Errno) {
	return withErrno(syscall.Write(int(d.fd), p[:min(len(p), largestCall)]))
}

func withErrno(n int, err error) (int, syscall.Errno) {
	errno, _ := err.(syscall.Errno)
	return n, errno
}
