package main

import (
	"net"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/weft/weft/bench/load"
	"github.com/weft/weft/bench/measure"
	"github.com/weft/weft/park"
)

// echoOnBareEpoll is the ceiling: one loop that makes one receive and one send for
// each event, and never tells Go's scheduler. Its connections are in blocking mode,
// so that a send is whole.
func echoOnBareEpoll(job load.Job) {
	l, port := listenFor(job, net.Listen)
	set, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	measure.Check(err)
	go func() {
		for range job.Connections {
			c, err := l.Accept()
			measure.Check(err)
			fd, err := park.Duplicate(c.(*net.TCPConn))
			measure.Check(err)
			c.Close()
			unix.SetNonblock(fd, false)
			measure.Check(unix.EpollCtl(set, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET, Fd: int32(fd)}))
		}
		for events, buffer := make([]unix.EpollEvent, 128), make([]byte, 64<<10); ; {
			bareRound(set, events, buffer)
		}
	}()
	job.Run(port)
}

// bareRound is a function of its own because its entry is the only place where Go can
// stop the loop.
//
//go:noinline
func bareRound(set int, events []unix.EpollEvent, buffer []byte) {
	n, _, _ := syscall.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(set), uintptr(unsafe.Pointer(&events[0])), uintptr(len(events)), 10, 0, 0)
	for _, event := range events[:max(int(n), 0)] {
		size, _, _ := syscall.RawSyscall6(unix.SYS_RECVFROM, uintptr(event.Fd), uintptr(unsafe.Pointer(&buffer[0])), uintptr(len(buffer)), unix.MSG_DONTWAIT, 0, 0)
		if int(size) > 0 {
			syscall.RawSyscall6(unix.SYS_SENDTO, uintptr(event.Fd), uintptr(unsafe.Pointer(&buffer[0])), size, unix.MSG_NOSIGNAL, 0, 0)
		}
	}
}
