package arch

import (
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// The commands of membarrier(2).
const (
	privateExpedited         = 1 << 3
	registerPrivateExpedited = 1 << 4
)

var (
	register   sync.Once
	registered atomic.Bool
)

func membarrier() bool {
	// Registering waits some milliseconds for the kernel, so nobody waits for it.
	register.Do(func() {
		go func() {
			_, _, errno := unix.Syscall(unix.SYS_MEMBARRIER, registerPrivateExpedited, 0, 0)
			registered.Store(errno == 0)
		}()
	})
	if !registered.Load() {
		return false
	}
	_, _, errno := unix.RawSyscall(unix.SYS_MEMBARRIER, privateExpedited, 0, 0)
	return errno == 0
}
