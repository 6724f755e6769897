// Package wos is package os's files for virtual threads. A thread that waits for a
// disk or a pipe unmounts, and holds up no other.
//
// A read that the page cache can serve is one system call. One that needs the disk
// goes through io_uring where that is in use, as do O_DIRECT, O_SYNC and Sync, so
// thousands can be in flight without an OS thread each. Waits for a disk ignore
// interrupts. Waits for a pipe or a terminal end with weft.ErrInterrupted, and can
// have deadlines.
//
// Any goroutine may use a [File].
package wos

import (
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/weft/weft/park"
)

// A File is an open file. Its methods are those of [os.File], with the same errors.
// It must be closed.
type File struct {
	name    string
	backend backend
}

// A backend is one way to wait: see blocking, disk and pipe.
type backend interface {
	io.ReadWriteCloser
	io.ReaderAt
	io.WriterAt
	io.Seeker
	syscall.Conn
	Sync() error
	Stat() (fs.FileInfo, error)
	Truncate(size int64) error
	SetDeadline(time.Time) error
	SetReadDeadline(time.Time) error
	SetWriteDeadline(time.Time) error
}

// Open is [os.Open].
func Open(name string) (*File, error) { return OpenFile(name, os.O_RDONLY, 0) }

// Create is [os.Create].
func Create(name string) (*File, error) {
	return OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o666)
}

// OpenFile is [os.OpenFile]. With [O_DIRECT], use buffers from [Aligned].
func OpenFile(name string, flag int, perm fs.FileMode) (*File, error) {
	f, err := briefly(func() (*os.File, error) { return os.OpenFile(name, flag, perm) })
	if err != nil {
		return nil, err
	}
	return adoptOrClose(f)
}

// Pipe is [os.Pipe].
func Pipe() (r, w *File, err error) {
	osR, osW, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	if r, err = adoptOrClose(osR); err != nil {
		osW.Close()
		return nil, nil, err
	}
	if w, err = adoptOrClose(osW); err != nil {
		r.Close()
		return nil, nil, err
	}
	return r, w, nil
}

// Adopt returns a File that takes over f, which must not be used again unless Adopt
// fails. A pipe or terminal in blocking mode, as standard input usually is, stays in
// that mode: each wait then takes an OS thread, and cannot be interrupted.
func Adopt(f *os.File) (*File, error) {
	info, err := briefly(f.Stat)
	if err != nil {
		return nil, err
	}
	b, err := backendOf(f, info.Mode())
	if err != nil {
		return nil, err
	}
	return &File{f.Name(), b}, nil
}

func adoptOrClose(f *os.File) (*File, error) {
	adopted, err := Adopt(f)
	if err != nil {
		f.Close()
	}
	return adopted, err
}

// use lets a nil File fail as a nil os.File does, so that it is safe to defer Close.
func (f *File) use() backend {
	if f == nil {
		return blocking{}
	}
	return f.backend
}

// Name returns the name that the file was opened with.
func (f *File) Name() string { return f.name }

// Read is [os.File.Read].
func (f *File) Read(p []byte) (int, error) { return f.use().Read(p) }

// ReadAt is [os.File.ReadAt].
func (f *File) ReadAt(p []byte, offset int64) (int, error) { return f.use().ReadAt(p, offset) }

// Write is [os.File.Write].
func (f *File) Write(p []byte) (int, error) { return f.use().Write(p) }

// WriteAt is [os.File.WriteAt].
func (f *File) WriteAt(p []byte, offset int64) (int, error) { return f.use().WriteAt(p, offset) }

// Seek is [os.File.Seek].
func (f *File) Seek(offset int64, whence int) (int64, error) { return f.use().Seek(offset, whence) }

// Sync is [os.File.Sync].
func (f *File) Sync() error { return f.use().Sync() }

// Stat is [os.File.Stat].
func (f *File) Stat() (fs.FileInfo, error) { return f.use().Stat() }

// Truncate is [os.File.Truncate].
func (f *File) Truncate(size int64) error { return f.use().Truncate(size) }

// SetDeadline is [os.File.SetDeadline].
func (f *File) SetDeadline(t time.Time) error { return f.use().SetDeadline(t) }

// SetReadDeadline is [os.File.SetReadDeadline].
func (f *File) SetReadDeadline(t time.Time) error { return f.use().SetReadDeadline(t) }

// SetWriteDeadline is [os.File.SetWriteDeadline].
func (f *File) SetWriteDeadline(t time.Time) error { return f.use().SetWriteDeadline(t) }

// SyscallConn is [os.File.SyscallConn].
func (f *File) SyscallConn() (syscall.RawConn, error) { return f.use().SyscallConn() }

// Close is [os.File.Close].
func (f *File) Close() error { return f.use().Close() }

// WriteString is [os.File.WriteString].
func (f *File) WriteString(s string) (int, error) { return f.Write([]byte(s)) }

// briefly calls fn, whose system calls seldom block.
func briefly[T any](fn func() (T, error)) (T, error) {
	if park.MayBlock() {
		return fn()
	}
	return offload(fn)
}

// offload calls fn, whose system calls are likely to block.
func offload[T any](fn func() (T, error)) (result T, err error) {
	park.Offload(func() { result, err = fn() })
	return result, err
}
