package park

import (
	"errors"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/weft/weft/internal/thread"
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

// An epoll is an epoll set. It holds a bell and an alarm, which end a wait. Each ring
// is an edge, so they are never read.
type epoll struct {
	fd, bell, alarm int
	alarmAt         int64
	events          [epollBatch]unix.EpollEvent
}

func newEpoll() (*epoll, error) {
	e := &epoll{fd: -1, bell: -1, alarm: -1}
	if err := e.open(); err != nil {
		e.close()
		return nil, err
	}
	return e, nil
}

func (e *epoll) open() (err error) {
	if e.fd, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return os.NewSyscallError("epoll_create1", err)
	}
	if e.bell, err = unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK); err != nil {
		return os.NewSyscallError("eventfd", err)
	}
	if e.alarm, err = unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC); err != nil {
		return os.NewSyscallError("timerfd_create", err)
	}
	watch := func(fd int) error {
		return epollControl(e.fd, unix.EPOLL_CTL_ADD, fd, unix.EPOLLIN|unix.EPOLLET, ignoredToken)
	}
	return errors.Join(watch(e.bell), watch(e.alarm))
}

func (e *epoll) close() {
	for _, fd := range []int{e.fd, e.bell, e.alarm} {
		if fd >= 0 {
			unix.Close(fd)
		}
	}
}

// setAlarm has the alarm ring after d, and reports false if it is still set from before.
// So many waits share one timer. A timeout for each would reprogram the hardware twice,
// which in a virtual machine costs as much as a whole request.
func (e *epoll) setAlarm(d time.Duration) bool {
	now := thread.GoClock{}.Nanotime()
	if now < e.alarmAt {
		return false
	}
	e.alarmAt = now + int64(d)
	mustControl(unix.TimerfdSettime(e.alarm, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil))
	return true
}

func mustControl(err error) {
	if err != nil {
		panic("weft: a poller's descriptor was closed: " + err.Error())
	}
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

// collect gives w the threads that can go on. If there are none and wait is set, it
// waits for an event or a signal, without telling Go's scheduler.
func (e *epoll) collect(wait bool, w Waker) {
	for _, event := range e.events[:epollWait(e.fd, e.events[:], wait)] {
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

// epollWait returns how many events it stored.
func epollWait(set int, events []unix.EpollEvent, wait bool) int {
	timeout := 0
	if wait {
		timeout = -1
	}
	n, _, _ := syscall.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(set), uintptr(unsafe.Pointer(&events[0])), uintptr(len(events)), uintptr(timeout), 0, 0)
	return max(int(n), 0)
}
