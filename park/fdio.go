//go:build unix

package park

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/weft/weft/internal/thread"
)

// Do is a whole operation: it calls try until that reports true, and waits for the
// side in between.
func (d *FD) Do(dir Direction, try func(fd uintptr) (done bool)) error {
	if _, err := d.Begin(dir); err != nil {
		return err
	}
	defer d.End(dir, false)
	for !try(uintptr(d.fd)) {
		if err := d.Await(dir); err != nil {
			return err
		}
	}
	return nil
}

// Call is Do for a system call, which it repeats after EAGAIN and EINTR.
func (d *FD) Call(dir Direction, call func(fd int) error) (err error) {
	failure := d.Do(dir, func(fd uintptr) bool {
		for err = call(int(fd)); err == syscall.EINTR; {
			err = call(int(fd))
		}
		return err != syscall.EAGAIN
	})
	if failure != nil {
		return failure
	}
	return err
}

// WaitReady waits until a system call on that side would not block.
func (d *FD) WaitReady(dir Direction) error {
	_, err := d.Begin(dir)
	if err != nil {
		return err
	}
	for err == nil && !pollOne(int(d.fd), dir, 0) {
		err = d.Await(dir)
	}
	d.End(dir, false)
	return err
}

// A Lender has a buffer only while there may be something to read into it.
type Lender interface {
	Lend() []byte
	TakeBack()
}

// Read reads once into p.
func (d *FD) Read(p []byte) (int, error) {
	for resumed := false; ; resumed = true {
		n, signals, err := d.ReadStep(p, nil, resumed)
		if signals == 0 {
			return n, err
		}
		thread.Await(signals)
	}
}

// ReadStep is a read up to its next wait, into p or, if from is not nil, into its
// buffer. If it returns signals, the caller must await those and call it again with
// resumed set. So the frame that is frozen with an idle connection is the caller's alone.
func (d *FD) ReadStep(p []byte, from Lender, resumed bool) (n int, signals thread.Wait, err error) {
	s, wait := &d.sides[Reading], resumed
	if !resumed {
		if wait, err = d.Begin(Reading); err != nil {
			return 0, 0, err
		}
	}
	for ; err == nil; wait = true {
		if wait {
			if signals, err = d.prepareWait(Reading); signals != 0 {
				return 0, signals, nil
			}
			// A wait that came before any system call may give up with data there to read.
			if err != nil && !(s.using && s.drained) {
				break
			}
		}
		s.drained = false
		n, drained, errno := d.tryRead(p, from)
		if errno == syscall.EAGAIN {
			continue
		}
		if err == ErrInterrupted {
			s.owner.Signal(thread.Interrupt) // for its next wait
		}
		if d.End(Reading, drained); errno != 0 {
			return 0, 0, errno
		}
		return n, 0, nil
	}
	d.End(Reading, false)
	return 0, 0, err
}

func (d *FD) tryRead(p []byte, from Lender) (n int, drained bool, errno syscall.Errno) {
	if from != nil {
		p = from.Lend()
	}
	for errno = syscall.EINTR; errno == syscall.EINTR; {
		n, errno = d.sysRead(p)
	}
	if from != nil && n <= 0 {
		from.TakeBack()
	}
	return n, d.class == TCP && 0 < n && n < len(p), errno
}

// Write writes all of p, or fails and says how much it wrote.
func (d *FD) Write(p []byte) (written int, err error) {
	if _, err = d.Begin(Writing); err != nil {
		return 0, err
	}
	for err == nil {
		n, errno := d.sysWrite(p[written:])
		if errno == 0 {
			if written += n; written == len(p) {
				break
			}
		} else if errno == syscall.EAGAIN {
			err = d.Await(Writing)
		} else if errno != syscall.EINTR {
			err = errno
		}
	}
	d.End(Writing, false)
	return written, err
}

// Duplicate returns a new descriptor for c's file, which is closed on exec.
func Duplicate(c syscall.Conn) (fd int, err error) {
	raw, err := c.SyscallConn()
	if err != nil {
		return -1, err
	}
	if failure := raw.Control(func(old uintptr) { fd, err = unix.FcntlInt(old, unix.F_DUPFD_CLOEXEC, 0) }); failure != nil {
		return -1, failure
	}
	return fd, os.NewSyscallError("fcntl", err)
}

// RawConn returns d as a syscall.RawConn.
func (d *FD) RawConn() syscall.RawConn { return (*rawFD)(d) }

type rawFD FD

func (d *rawFD) Control(fn func(uintptr)) error    { return (*FD)(d).Control(fn) }
func (d *rawFD) Read(fn func(uintptr) bool) error  { return (*FD)(d).Do(Reading, fn) }
func (d *rawFD) Write(fn func(uintptr) bool) error { return (*FD)(d).Do(Writing, fn) }
