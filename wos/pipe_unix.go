//go:build unix

package wos

import (
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/weft/weft/park"
)

// pipe is the backend of whatever can be polled.
type pipe struct {
	fd   park.FD
	name string
}

func newPipe(f *os.File) (backend, error) {
	p := &pipe{name: f.Name()}
	fd, err := park.Duplicate(f)
	if err == nil {
		err = p.fd.Init(fd, park.File)
	}
	if err != nil {
		return nil, p.fail("open", err)
	}
	f.Close()
	return p, nil
}

func (p *pipe) fail(op string, err error) error { return pathError(op, p.name, err) }

func (p *pipe) Read(b []byte) (int, error) {
	if len(b) == 0 {
		return 0, p.fail("read", p.fd.Control(func(uintptr) {}))
	}
	n, err := p.fd.Read(b)
	if n == 0 && err == nil {
		err = io.EOF
	}
	return n, p.fail("read", err)
}

func (p *pipe) Write(b []byte) (int, error) {
	n, err := p.fd.Write(b)
	return n, p.fail("write", err)
}

func (p *pipe) Close() error { return p.fail("close", p.fd.Close()) }

func (p *pipe) Stat() (fs.FileInfo, error) {
	fd, err := park.Duplicate(p)
	if err != nil {
		return nil, p.fail("stat", err)
	}
	f := os.NewFile(uintptr(fd), p.name)
	defer f.Close()
	return f.Stat()
}

func (p *pipe) ReadAt([]byte, int64) (int, error)  { return 0, p.fail("read", syscall.ESPIPE) }
func (p *pipe) WriteAt([]byte, int64) (int, error) { return 0, p.fail("write", syscall.ESPIPE) }
func (p *pipe) Seek(int64, int) (int64, error)     { return 0, p.fail("seek", syscall.ESPIPE) }
func (p *pipe) Sync() error                        { return p.fail("sync", syscall.EINVAL) }
func (p *pipe) Truncate(int64) error               { return p.fail("truncate", syscall.EINVAL) }

func (p *pipe) SetDeadline(t time.Time) error      { return p.fd.SetDeadline(t, park.Reading, park.Writing) }
func (p *pipe) SetReadDeadline(t time.Time) error  { return p.fd.SetDeadline(t, park.Reading) }
func (p *pipe) SetWriteDeadline(t time.Time) error { return p.fd.SetDeadline(t, park.Writing) }

func (p *pipe) SyscallConn() (syscall.RawConn, error) { return p.fd.RawConn(), nil }
