package park

import (
	"os"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	epollBatch = 128

	// A descriptor is added once, edge-triggered, for both directions.
	epollInterest = unix.EPOLLIN | unix.EPOLLOUT | unix.EPOLLRDHUP | unix.EPOLLPRI | unix.EPOLLET

	epollReadable = unix.EPOLLIN | unix.EPOLLRDHUP | unix.EPOLLHUP | unix.EPOLLERR
	epollWritable = unix.EPOLLOUT | unix.EPOLLHUP | unix.EPOLLERR
	// After these a short read may leave something behind, with no edge to come.
	epollIrregular = unix.EPOLLRDHUP | unix.EPOLLHUP | unix.EPOLLERR | unix.EPOLLPRI
)

// An epoll is an epoll set.
type epoll struct {
	fd     int
	bell   int // an eventfd in the set; each write is an edge, so it is never read
	events [epollBatch]unix.EpollEvent
}

func newEpoll() (*epoll, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	bell, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		unix.Close(fd)
		return nil, os.NewSyscallError("eventfd", err)
	}
	e := &epoll{fd: fd, bell: bell}
	if err := epollControl(fd, unix.EPOLL_CTL_ADD, bell, unix.EPOLLIN|unix.EPOLLET, ignoredToken); err != nil {
		e.close()
		return nil, err
	}
	return e, nil
}

func (e *epoll) close() {
	unix.Close(e.fd)
	unix.Close(e.bell)
}

func (e *epoll) ringBell() {
	one := uint64(1)
	syscall.RawSyscall(unix.SYS_WRITE, uintptr(e.bell), uintptr(unsafe.Pointer(&one)), 8)
}

func (e *epoll) add(d *FD) error {
	return epollControl(e.fd, unix.EPOLL_CTL_ADD, d.Sysfd(), epollInterest, d.token(0))
}

// remove is needed even before a close, which leaves a duplicated descriptor in the set.
func (e *epoll) remove(d *FD) { epollControl(e.fd, unix.EPOLL_CTL_DEL, d.Sysfd(), 0, 0) }

// collect gives w the threads that can go on. If there are none it waits for at most
// patience, without telling Go's scheduler.
func (e *epoll) collect(patience time.Duration, w Waker) {
	for _, event := range e.events[:epollWait(e.fd, e.events[:], patience)] {
		d := (token(uint32(event.Fd)) | token(event.Pad)<<32).lookUp()
		if d == nil {
			continue
		}
		d.mu.Lock()
		d.irregular = d.irregular || event.Events&epollIrregular != 0
		reader := d.sides[Reading].notifyIf(event.Events&epollReadable != 0)
		writer := d.sides[Writing].notifyIf(event.Events&epollWritable != 0)
		d.mu.Unlock()
		if reader != nil {
			w.Wake(reader)
		}
		if writer != nil {
			w.Wake(writer)
		}
	}
}

func epollControl(set, op, fd int, events uint32, tok token) error {
	event := unix.EpollEvent{Events: events, Fd: int32(tok), Pad: int32(tok >> 32)}
	return os.NewSyscallError("epoll_ctl", unix.EpollCtl(set, op, fd, &event))
}

// kernelTimespec has 64-bit fields on every CPU.
type kernelTimespec struct{ seconds, nanoseconds int64 }

func timespecOf(d time.Duration) kernelTimespec {
	return kernelTimespec{int64(d / time.Second), int64(d % time.Second)}
}

// lacksPwait2 is set on kernels before 5.11, and where a sandbox refuses the call.
var lacksPwait2 atomic.Bool

// epollWait returns how many events it stored. A signal cuts its patience short.
func epollWait(set int, events []unix.EpollEvent, patience time.Duration) int {
	if patience > 0 && !lacksPwait2.Load() {
		timeout := timespecOf(patience)
		n, _, errno := syscall.RawSyscall6(unix.SYS_EPOLL_PWAIT2, uintptr(set),
			uintptr(unsafe.Pointer(&events[0])), uintptr(len(events)), uintptr(unsafe.Pointer(&timeout)), 0, 0)
		if errno == 0 || errno == unix.EINTR {
			return max(int(n), 0)
		}
		lacksPwait2.Store(true)
	}
	if patience > 0 { // epoll_pwait counts in milliseconds
		fds, timeout := unix.PollFd{Fd: int32(set), Events: unix.POLLIN}, unix.NsecToTimespec(int64(patience))
		syscall.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&fds)), 1, uintptr(unsafe.Pointer(&timeout)), 0, 0, 0)
	}
	n, _, _ := syscall.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(set), uintptr(unsafe.Pointer(&events[0])), uintptr(len(events)), 0, 0, 0)
	return max(int(n), 0)
}
