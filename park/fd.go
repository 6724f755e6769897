//go:build unix

package park

import (
	"container/list"
	"net"
	"os"
	"syscall"

	"github.com/weft/weft/internal/shard"
	"github.com/weft/weft/internal/thread"
)

// A Direction is one side of a descriptor.
type Direction uint8

// The directions.
const (
	Reading Direction = iota
	Writing
)

// A Class says what sort of thing a descriptor is.
type Class uint8

// The classes.
const (
	// TCP is a connection that a short read leaves empty. The next read then waits
	// first, which saves the system call that would give EAGAIN.
	TCP    Class = iota
	Stream       // any other connection
	Port         // a listening or datagram socket
	File         // anything else
)

// An FD is a non-blocking descriptor that threads wait on. Each side has one
// operation at a time, and others queue:
//
//	Begin; while the system call gives EAGAIN, Await; End
//
// From Begin to End the descriptor stays open, except during Await.
type FD struct {
	mu        shard.Mutex // guards all but fd and class
	fd        int32
	users     int32 // operations that may be in a system call
	class     Class
	closed    bool
	irregular bool // it has had a hang-up, an error or urgent data, and gets no short cuts
	sides     [2]side
	rare      *fdExtras
	registration
}

type side struct {
	owner    *thread.Thread // between Begin and End
	timer    *thread.Timer  // of the owner's wait
	deadline int64
	using    bool // the owner counts in users
	waiting  bool // the owner wants a Wakeup
	ready    bool // there has been an event since the owner's last system call
	drained  bool // that call left nothing for another to do
}

// fdExtras is what most descriptors never need.
type fdExtras struct {
	queues   [2]list.List // of the threads that wait to own a side
	closer   *thread.Thread
	file     *os.File // has the descriptor in Go's poller, and owns it
	watching [2]bool  // a goroutine waits there
}

func (d *FD) extras() *fdExtras {
	if d.rare == nil {
		d.rare = new(fdExtras)
	}
	return d.rare
}

// Init makes d, which must be on the heap, the owner of fd. If it fails it closes fd.
func (d *FD) Init(fd int, class Class) error {
	d.fd, d.class = int32(fd), class
	err := d.enrol()
	if err != nil {
		syscall.Close(fd)
	}
	return err
}

// Sysfd returns the descriptor's number.
func (d *FD) Sysfd() int { return int(d.fd) }

func (d *FD) errClosed() error {
	if d.class == File {
		return os.ErrClosed
	}
	return net.ErrClosed
}

// dropUser returns the thread that is now free to close the descriptor, if any.
func (d *FD) dropUser() *thread.Thread {
	if d.users--; d.closed && d.users == 0 {
		return d.rare.closer
	}
	return nil
}

// Control calls fn with the descriptor, which stays open meanwhile.
func (d *FD) Control(fn func(fd uintptr)) error {
	d.mu.Lock()
	if d.closed {
		d.mu.Unlock()
		return d.errClosed()
	}
	d.users++
	d.mu.Unlock()
	defer func() {
		d.mu.Lock()
		closer := d.dropUser()
		d.mu.Unlock()
		wake(closer)
	}()
	fn(uintptr(d.fd))
	return nil
}

func (d *FD) unused() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.users == 0
}

// Close fails all waits, and closes the descriptor once no system call is using it.
func (d *FD) Close() error {
	d.mu.Lock()
	if d.closed {
		d.mu.Unlock()
		return d.errClosed()
	}
	d.closed = true
	waiters := d.appendWaiters(d.appendWaiters(make([]*thread.Thread, 0, 2), Reading), Writing)
	used := d.users > 0
	if used {
		d.extras().closer = thread.Current()
	}
	rare := d.rare
	d.mu.Unlock()
	wake(waiters...)
	if used {
		new(Wait).Until(rare.closer, d.unused)
	}
	d.withdraw()
	if rare != nil && rare.file != nil {
		return rare.file.Close()
	}
	return os.NewSyscallError("close", syscall.Close(int(d.fd)))
}
