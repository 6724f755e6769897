package park

import (
	"errors"
	"os"
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// This file binds what weft uses of io_uring. The layouts and numbers are those of
// <linux/io_uring.h>.

const (
	setupCQSize      = 1 << 3
	setupSubmitAll   = 1 << 7
	setupCoopTaskrun = 1 << 8 // Linux 5.19: a completion does not interrupt a running thread
	setupTaskrunFlag = 1 << 9

	featureSingleMmap = 1 << 0
	featureNoDrop     = 1 << 1 // a full completion queue overflows into a list
	neededFeatures    = featureSingleMmap | featureNoDrop

	enterGetEvents = 1 << 0

	flagOverflow = 1 << 1
	flagTaskrun  = 1 << 2

	offsetOfEntries = 0x10000000

	opFsync   = 3
	opPollAdd = 6
	opCancel  = 14
	opRead    = 22
	opWrite   = 23
)

type ringParams struct {
	sqEntries, cqEntries, flags uint32
	_                           [2]uint32
	features                    uint32
	_                           [4]uint32
	sq                          struct {
		head, tail, _, _, flags, _, array uint32
		_                                 [3]uint32
	}
	cq struct {
		head, tail, _, _, _, entries uint32
		_                            [4]uint32
	}
}

// A submission is struct io_uring_sqe.
type submission struct {
	opcode  uint8
	_       [3]uint8
	fd      int32
	offset  int64
	address uint64
	length  uint32
	opFlags uint32
	token   token
	_       [3]uint64
}

// A completion is struct io_uring_cqe. A negative result is an errno.
type completion struct {
	token  token
	result int32
	_      uint32
}

// A ring is an io_uring instance. It allows one caller of push and one of pop at a
// time, and any number of enter.
type ring struct {
	fd                      int
	queues, entries         []byte // the mappings
	sqHead, sqTail, sqFlags *atomic.Uint32
	cqHead, cqTail          *atomic.Uint32
	submissions             []submission
	completions             []completion
}

func (r *ring) open(submissions, completions uint32) (err error) {
	p := ringParams{cqEntries: completions, flags: setupCQSize | setupSubmitAll | setupCoopTaskrun | setupTaskrunFlag}
	fd, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, uintptr(submissions), uintptr(unsafe.Pointer(&p)), 0)
	if errno != 0 {
		return os.NewSyscallError("io_uring_setup", errno)
	}
	r.fd = int(fd)
	mmap := func(offset int64, size uint32) ([]byte, error) {
		b, err := unix.Mmap(r.fd, offset, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_POPULATE)
		return b, os.NewSyscallError("mmap", err)
	}
	if p.features&neededFeatures != neededFeatures {
		err = errors.New("io_uring lacks features")
	} else if r.queues, err = mmap(0, max(p.sq.array+4*p.sqEntries, p.cq.entries+p.cqEntries*uint32(unsafe.Sizeof(completion{})))); err == nil {
		r.entries, err = mmap(offsetOfEntries, p.sqEntries*uint32(unsafe.Sizeof(submission{})))
	}
	if err != nil {
		r.close()
		return err
	}
	word := func(offset uint32) *atomic.Uint32 { return (*atomic.Uint32)(unsafe.Pointer(&r.queues[offset])) }
	r.sqHead, r.sqTail, r.sqFlags = word(p.sq.head), word(p.sq.tail), word(p.sq.flags)
	r.cqHead, r.cqTail = word(p.cq.head), word(p.cq.tail)
	r.submissions = unsafe.Slice((*submission)(unsafe.Pointer(&r.entries[0])), p.sqEntries)
	r.completions = unsafe.Slice((*completion)(unsafe.Pointer(&r.queues[p.cq.entries])), p.cqEntries)
	for i := range p.sqEntries {
		word(p.sq.array + 4*i).Store(i)
	}
	return nil
}

func (r *ring) close() {
	unix.Munmap(r.queues)
	unix.Munmap(r.entries)
	unix.Close(r.fd)
}

// queued returns how many submissions the kernel has not taken.
func (r *ring) queued() uint32 {
	head := r.sqHead.Load()
	return r.sqTail.Load() - head
}

// push queues s, and reports false if the kernel will not make room for it.
func (r *ring) push(s *submission) bool {
	size := uint32(len(r.submissions))
	if r.queued() == size {
		if r.enter(); r.queued() == size {
			return false
		}
	}
	tail := r.sqTail.Load()
	r.submissions[tail&(size-1)] = *s
	r.sqTail.Store(tail + 1)
	return true
}

// pop takes the oldest completion.
func (r *ring) pop() (c completion, ok bool) {
	head := r.cqHead.Load()
	if head == r.cqTail.Load() {
		return c, false
	}
	c = r.completions[head&uint32(len(r.completions)-1)]
	r.cqHead.Store(head + 1)
	return c, true
}

// needsEnter reports whether there is anything for enter to do.
func (r *ring) needsEnter() bool {
	return r.queued() != 0 || r.sqFlags.Load()&(flagOverflow|flagTaskrun) != 0
}

// enter submits what is queued, and has the kernel post the completions that it
// holds. What it fails to submit stays queued.
func (r *ring) enter() unix.Errno {
	_, _, errno := syscall.RawSyscall6(unix.SYS_IO_URING_ENTER, uintptr(r.fd), uintptr(r.queued()), 0, enterGetEvents, 0, 0)
	return errno
}

// ProbeRing returns why this process cannot use io_uring, or nil. A sandbox may
// allow a ring to be made and not to be used, so it runs a request.
func ProbeRing() error {
	var r ring
	if err := r.open(1, 2); err != nil {
		return err
	}
	defer r.close()
	r.push(&submission{}) // a no-op
	if errno := r.enter(); errno != 0 {
		return os.NewSyscallError("io_uring_enter", errno)
	}
	if c, ok := r.pop(); !ok || c.result != 0 {
		return errors.New("io_uring did not complete a request")
	}
	return nil
}
