package park

import (
	"sync"
	"sync/atomic"
	"syscall"
	"unsafe"

	"github.com/weft/weft/internal/thread"
)

// A FileOp is something that a ring can do to a file.
type FileOp uint8

// The operations.
const (
	ReadFile  FileOp = opRead
	WriteFile FileOp = opWrite
	SyncFile  FileOp = opFsync
)

// A transfer is a FileOp in flight. Holding the buffer here puts it on the heap,
// where it stays put while its thread is frozen, and the ring's table keeps it alive.
type transfer struct {
	buffer []byte
	thread *thread.Thread
	result int32
	done   atomic.Bool
}

var (
	idleTransfers = sync.Pool{New: func() any { return new(transfer) }}
	onDisk        = thread.Blocker{Resource: device("disk")}
)

// Transfer does op on the ring of the caller's carrier. It ignores interrupts: the
// kernel has p until it is done. The caller keeps fd open meanwhile. If ok is
// false, nothing was done.
func Transfer(op FileOp, fd int, p []byte, offset int64) (n int, errno syscall.Errno, ok bool) {
	t := thread.Current()
	poller := localPoller(t)
	if poller == nil || poller.ring == nil {
		return 0, 0, false
	}
	x := idleTransfers.Get().(*transfer)
	x.buffer, x.thread = p[:min(len(p), 1<<30)], t
	x.done.Store(false)
	if ok = poller.ring.start(x, op, fd, offset); ok {
		t.SetBlocker(&onDisk)
		for !x.done.Load() {
			t.Await(thread.Wakeup)
		}
		t.SetBlocker(nil)
	}
	n, x.buffer, x.thread = int(x.result), nil, nil
	idleTransfers.Put(x)
	if n < 0 {
		n, errno = 0, syscall.Errno(-n)
	}
	switch errno {
	case syscall.ECANCELED, syscall.EFAULT, syscall.EINTR, syscall.EAGAIN:
		ok = false // as when the OS thread that submitted it has ended
	}
	return n, errno, ok
}

func (r *ringPoller) start(x *transfer, op FileOp, fd int, offset int64) bool {
	index := r.admit(x)
	ok := r.submit(&submission{
		opcode: uint8(op), fd: int32(fd), offset: offset, token: token(index)<<32 | transferToken,
		address: uint64(uintptr(unsafe.Pointer(unsafe.SliceData(x.buffer)))), length: uint32(len(x.buffer)),
	})
	if !ok {
		r.discharge(index)
	}
	return ok
}

func (r *ringPoller) admit(x *transfer) uint32 {
	r.mu.Lock()
	defer r.mu.Unlock()
	last := len(r.vacant) - 1
	if last < 0 {
		r.transfers = append(r.transfers, x)
		return uint32(len(r.transfers) - 1)
	}
	index := r.vacant[last]
	r.vacant, r.transfers[index] = r.vacant[:last], x
	return index
}

func (r *ringPoller) discharge(index uint32) *transfer {
	r.mu.Lock()
	defer r.mu.Unlock()
	x := r.transfers[index]
	r.transfers[index], r.vacant = nil, append(r.vacant, index)
	return x
}

func (r *ringPoller) transferred(c completion, w Waker) {
	x := r.discharge(uint32(c.token >> 32))
	t := x.thread
	x.result = c.result
	x.done.Store(true)
	w.Wake(t)
}
