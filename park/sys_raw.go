//go:build linux && (amd64 || arm64) && !race && !msan && !asan

package park

import (
	"syscall"
	"unsafe"
)

// These calls cannot block, so Go's scheduler is not told of them. On a socket,
// recvfrom and sendto skip the file layer's checks.

func (d *FD) sysRead(p []byte) (int, syscall.Errno) {
	return d.rawCall(syscall.SYS_RECVFROM, syscall.SYS_READ, p, 0)
}

func (d *FD) sysWrite(p []byte) (int, syscall.Errno) {
	return d.rawCall(syscall.SYS_SENDTO, syscall.SYS_WRITE, p, syscall.MSG_NOSIGNAL)
}

func (d *FD) rawCall(trap, fileTrap uintptr, p []byte, flags uintptr) (int, syscall.Errno) {
	if d.class == File {
		trap = fileTrap
	}
	n, _, errno := syscall.RawSyscall6(trap, uintptr(d.fd), uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), flags, 0, 0)
	return int(n), errno
}
