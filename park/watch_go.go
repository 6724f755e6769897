//go:build unix

package park

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/weft/weft/internal/thread"
)

// watchByGo is watch with Go's poller. A goroutine does the waiting there, since
// that cannot be interrupted. The caller holds mu.
func (d *FD) watchByGo(dir Direction) error {
	x := d.extras()
	if x.file == nil {
		x.file = os.NewFile(uintptr(d.fd), "")
	}
	if !x.watching[dir] {
		x.watching[dir] = true
		go d.waitInGo(x, dir)
	}
	return nil
}

func (d *FD) waitInGo(x *fdExtras, dir Direction) {
	conn, _ := x.file.SyscallConn()
	wait := conn.Read
	if dir == Writing {
		wait = conn.Write
	}
	// Go forgets earlier edges as the wait begins, so look once first.
	woken := false
	err := wait(func(fd uintptr) bool {
		ready := woken || pollOne(int(fd), dir, 0)
		woken = true
		return ready
	})
	if err != nil {
		// Unless it is closed, it is in blocking mode, and Go's poller does not have it.
		const closeCheck = 100 // milliseconds
		for ready := false; !ready && conn.Control(func(fd uintptr) { ready = pollOne(int(fd), dir, closeCheck) }) == nil; {
		}
	}
	d.mu.Lock()
	x.watching[dir] = false
	t := d.sides[dir].notifyIf(true)
	d.mu.Unlock()
	if t != nil {
		t.Signal(thread.Wakeup)
	}
}

// pollOne reports whether fd is ready, or has failed, within that many milliseconds.
func pollOne(fd int, dir Direction, milliseconds int) bool {
	fds := [1]unix.PollFd{{Fd: int32(fd), Events: dir.events()}}
	for {
		if n, err := unix.Poll(fds[:], milliseconds); err != unix.EINTR {
			return n != 0
		}
	}
}

func (dir Direction) events() int16 {
	if dir == Reading {
		return unix.POLLIN
	}
	return unix.POLLOUT
}
