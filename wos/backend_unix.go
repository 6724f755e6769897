//go:build unix

package wos

import (
	"context"
	"io"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weft/weft/park"
)

func backendOf(f *os.File, mode fs.FileMode) (backend, error) {
	raw, err := f.SyscallConn()
	if err != nil {
		return nil, err
	}
	var fd int
	raw.Control(func(number uintptr) { fd = int(number) }) // Fd would set blocking mode
	switch {
	case mode.IsRegular(), mode.Type() == fs.ModeDevice:
		return newDisk(f, fd), nil
	case fd <= unix.Stderr: // a pipe has a new number, and these must stay taken
	case statusFlags(fd)&unix.O_NONBLOCK != 0 && f.SetDeadline(time.Time{}) == nil:
		return newPipe(f)
	}
	return blocking{f}, nil
}

func statusFlags(fd int) int {
	flags, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	return max(flags, 0)
}

func waitFor(ctx context.Context, fd uintptr, writing bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	own, err := unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("fcntl", err)
	}
	d := new(park.FD)
	if err := d.Init(own, park.File); err != nil {
		return err
	}
	defer d.Close()
	dir := park.Reading
	if writing {
		dir = park.Writing
	}
	defer context.AfterFunc(ctx, func() { d.SetDeadline(time.Unix(1, 0), dir) })()
	if err = d.WaitReady(dir); err == os.ErrDeadlineExceeded {
		return ctx.Err()
	}
	return err
}

func pathError(op, name string, err error) error {
	if err == nil || err == io.EOF {
		return err
	}
	return &fs.PathError{Op: op, Path: name, Err: err}
}
