package wos

import (
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/weft/weft/internal/goruntime"
	"github.com/weft/weft/park"
	"github.com/weft/weft/wsync"
)

// O_DIRECT is the flag of OpenFile that bypasses the page cache. On other systems
// it does nothing.
const O_DIRECT = unix.O_DIRECT

const (
	atPosition = -1 // the offset that means the file's position

	// largestRawRead is copied in well under a time slice, so Go's scheduler need not know.
	largestRawRead = 256 << 10
)

// disk is the backend of regular files and block devices.
type disk struct {
	blocking
	fd          int
	direct      bool
	writesWait  bool // for the disk; others only copy to the page cache
	appends     bool
	cannotProbe atomic.Bool // the file system lacks RWF_NOWAIT

	position wsync.Mutex // held through a call that moves it
	users    users
}

func newDisk(f *os.File, fd int) backend {
	flags := statusFlags(fd)
	d := &disk{
		blocking: blocking{f}, fd: fd, direct: flags&O_DIRECT != 0,
		writesWait: flags&(O_DIRECT|unix.O_DSYNC) != 0, appends: flags&unix.O_APPEND != 0,
	}
	d.cannotProbe.Store(probeIsBroken() || goruntime.Race) // the race detector must see the read
	return d
}

// probeIsBroken reports a kernel where RWF_NOWAIT can give a false end of file.
var probeIsBroken = sync.OnceValue(func() bool {
	var name unix.Utsname
	unix.Uname(&name)
	release := unix.ByteSliceToString(name.Release[:])
	return strings.HasPrefix(release, "5.9.") || strings.HasPrefix(release, "5.10.")
})

func (d *disk) leave(s *stripe) {
	if d.users.leave(s) {
		d.blocking.Close()
	}
}

// Close leaves the descriptor to the last operation in flight, as package os does.
func (d *disk) Close() error {
	switch first, last := d.users.close(); {
	case !first:
		return pathError("close", d.Name(), os.ErrClosed)
	case last:
		return d.blocking.Close()
	}
	return nil
}

func (d *disk) Seek(offset int64, whence int) (int64, error) {
	d.position.Lock()
	defer d.position.Unlock()
	return d.File.Seek(offset, whence)
}

func (d *disk) Read(p []byte) (int, error) {
	d.position.Lock()
	defer d.position.Unlock()
	n, err := d.transfer(park.ReadFile, p, atPosition)
	if n > 0 {
		return n, nil
	}
	return 0, pathError("read", d.Name(), err)
}

func (d *disk) Write(p []byte) (int, error) {
	d.position.Lock()
	defer d.position.Unlock()
	n, err := d.transfer(park.WriteFile, p, atPosition)
	return n, pathError("write", d.Name(), err)
}

func (d *disk) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return d.File.ReadAt(p, offset) // for its error
	}
	cached := 0
	// The usual case is tried from here, since each return after a system call is mispredicted.
	if 0 < len(p) && len(p) <= largestRawRead && !d.direct && !d.cannotProbe.Load() {
		s, open := d.users.enter()
		if open {
			cached, _ = readCached(d.fd, p, offset)
		}
		if d.leave(s); cached == len(p) {
			return cached, nil
		}
	}
	n, err := d.transfer(park.ReadFile, p[cached:], offset+int64(cached))
	return cached + n, pathError("read", d.Name(), err)
}

func (d *disk) WriteAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return d.File.WriteAt(p, offset) // for its error
	}
	if d.appends { // Linux would append whatever the offset
		return 0, pathError("write", d.Name(), errWriteAtAppends)
	}
	n, err := d.transfer(park.WriteFile, p, offset)
	return n, pathError("write", d.Name(), err)
}

var errWriteAtAppends = errors.New("WriteAt on a file opened with O_APPEND")

func (d *disk) Sync() error {
	s, open := d.users.enter()
	defer d.leave(s)
	if !open {
		return pathError("sync", d.Name(), os.ErrClosed)
	}
	_, err := d.onDisk(park.SyncFile, nil, 0)
	return pathError("sync", d.Name(), err)
}

// transfer reads or writes all of p, or says why not.
func (d *disk) transfer(op park.FileOp, p []byte, offset int64) (done int, err error) {
	s, open := d.users.enter()
	defer d.leave(s)
	if !open {
		return 0, os.ErrClosed
	}
	for done < len(p) {
		var n int
		if op == park.ReadFile {
			n, err = d.readOnce(p[done:], offset)
		} else if d.writesWait {
			n, err = d.onDisk(op, p[done:], offset)
		} else {
			// A ring would pass it to a kernel thread, at ten times the cost.
			n, err = d.inPlace(op, p[done:], offset)
		}
		switch {
		case err != nil:
			return done, err
		case n == 0 && op == park.ReadFile:
			return done, io.EOF
		case n == 0:
			return done, io.ErrShortWrite
		}
		if done += n; offset != atPosition {
			offset += int64(n)
		} else if op == park.ReadFile && (d.direct || d.cannotProbe.Load()) {
			break // that was no probe, so there is no more for now
		}
	}
	return done, nil
}

func (d *disk) readOnce(p []byte, offset int64) (int, error) {
	if d.direct {
		return d.onDisk(park.ReadFile, p, offset)
	}
	if !d.cannotProbe.Load() {
		switch n, errno := readCached(d.fd, p[:min(len(p), largestRawRead)], offset); errno {
		case 0:
			return n, nil
		case unix.EAGAIN, unix.EINTR:
			return d.onDisk(park.ReadFile, p, offset)
		case unix.EOPNOTSUPP, unix.ENOSYS, unix.EINVAL, unix.EPERM:
			d.cannotProbe.Store(true)
		default:
			return 0, errno
		}
	}
	return d.inPlace(park.ReadFile, p, offset)
}

// readCached reads what is in the page cache, and gives EAGAIN if nothing is.
func readCached(fd int, p []byte, offset int64) (int, syscall.Errno) {
	vector := unix.Iovec{Base: &p[0]}
	vector.SetLen(len(p))
	// The offset goes in two halves. A 64-bit kernel ignores the upper.
	n, _, errno := syscall.RawSyscall6(unix.SYS_PREADV2, uintptr(fd), uintptr(unsafe.Pointer(&vector)), 1,
		uintptr(offset), uintptr(offset>>32), unix.RWF_NOWAIT)
	return max(int(n), 0), errno
}

// onDisk does something that is going to wait for the disk.
func (d *disk) onDisk(op park.FileOp, p []byte, offset int64) (int, error) {
	n, errno, ok := d.onRing(op, p, offset)
	if !ok {
		return offload(func() (int, error) { return d.call(op, p, offset) })
	}
	if errno != 0 {
		return 0, errno
	}
	return n, nil
}

// onRing moves the file's position itself. A ring can do that, but leaves it behind
// after a write that fails half way, so the next would overwrite that half.
func (d *disk) onRing(op park.FileOp, p []byte, offset int64) (n int, errno syscall.Errno, ok bool) {
	if offset != atPosition {
		return park.Transfer(op, d.fd, p, offset)
	}
	offset, err := unix.Seek(d.fd, 0, io.SeekCurrent)
	if err != nil || d.appends {
		return 0, 0, false
	}
	if n, errno, ok = park.Transfer(op, d.fd, p, offset); n > 0 {
		unix.Seek(d.fd, offset+int64(n), io.SeekStart)
	}
	return n, errno, ok
}

// inPlace does something that seldom waits. If it does, the carrier is handed over.
func (d *disk) inPlace(op park.FileOp, p []byte, offset int64) (int, error) {
	if park.MayBlock() {
		return d.call(op, p, offset)
	}
	return offload(func() (int, error) { return d.call(op, p, offset) })
}

// call is op as an ordinary system call.
func (d *disk) call(op park.FileOp, p []byte, offset int64) (n int, err error) {
	for err = unix.EINTR; err == unix.EINTR; {
		switch {
		case op == park.SyncFile:
			err = syscall.Fsync(d.fd)
		case op == park.ReadFile && offset == atPosition:
			n, err = syscall.Read(d.fd, p)
		case op == park.ReadFile:
			n, err = syscall.Pread(d.fd, p, offset)
		case offset == atPosition:
			n, err = syscall.Write(d.fd, p)
		default:
			n, err = syscall.Pwrite(d.fd, p, offset)
		}
	}
	return max(n, 0), err
}
