//go:build unix

package wos_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/internal/testkit/iokit"
	"github.com/weft/weft/wos"
)

var is = iokit.Is

func must[T any](v T, err error) T { return iokit.Must(v, err) }

func TestOtherPollers(t *testing.T) { iokit.OnOtherPollers(t) }

type file interface {
	io.ReadWriteSeeker
	io.ReaderAt
	io.WriterAt
	io.Closer
	Sync() error
	Truncate(int64) error
}

// exercise does seeded operations on f, and returns their results.
func exercise(f file, seed uint64) (log []string) {
	r, data := rand.New(rand.NewPCG(seed, 0)), iokit.Pattern(10_000)
	note := func(op string, n any, err error, p []byte) {
		if failure, ok := err.(*fs.PathError); ok {
			err = fmt.Errorf("%s: %w", failure.Op, failure.Err)
		}
		log = append(log, fmt.Sprint(op, " ", n, " ", err, " ", crc32.ChecksumIEEE(p)))
	}
	for step := range 80 {
		size, offset := r.IntN(4)*r.IntN(3000), r.Int64N(20_000)-500
		p := make([]byte, size)
		switch op := r.IntN(12); {
		case step == 70:
			note("close", 0, f.Close(), nil)
		case op < 2:
			n, err := f.Read(p)
			note("read", n, err, p)
		case op < 5 && size > 0:
			n, err := f.ReadAt(p, offset)
			note("readat", n, err, p)
		case op < 7 && size > 0:
			n, err := f.Write(data[:size])
			note("write", n, err, nil)
		case op < 9 && size > 0:
			n, err := f.WriteAt(data[:size], offset)
			note("writeat", n, err, nil)
		case op < 11:
			n, err := f.Seek(offset, io.SeekStart)
			note("seek", n, err, nil)
		case step%4 == 0:
			note("sync", 0, f.Sync(), nil)
		default:
			note("truncate", 0, f.Truncate(offset), nil)
		}
	}
	return log
}

func TestAgreesWithPackageOS(t *testing.T) {
	iokit.NoLeaks(t)
	seed := uint64(0)
	iokit.OnEverySort(t, func(t *testing.T, start iokit.Starter) {
		for _, flag := range []int{os.O_RDWR, os.O_RDWR | os.O_SYNC, os.O_RDONLY, os.O_WRONLY} {
			seed++
			dir := t.TempDir()
			want := exercise(must(os.OpenFile(filepath.Join(dir, "os"), flag&^os.O_SYNC|os.O_CREATE, 0o600)), seed)
			start(func() {
				for i, got := range exercise(must(wos.OpenFile(filepath.Join(dir, "wos"), flag|os.O_CREATE, 0o600)), seed) {
					if got != want[i] {
						t.Errorf("seed %d, step %d: got %s, want %s", seed, i, got, want[i])
						return
					}
				}
			}).Wait(t)
			if !bytes.Equal(must(os.ReadFile(filepath.Join(dir, "os"))), must(os.ReadFile(filepath.Join(dir, "wos")))) {
				t.Errorf("seed %d: the files differ", seed)
			}
		}
	})
}

func TestConcurrentWritesShareThePosition(t *testing.T) {
	for _, flag := range []int{os.O_SYNC, os.O_APPEND} {
		f := must(wos.OpenFile(filepath.Join(t.TempDir(), "log"), os.O_WRONLY|os.O_CREATE|flag, 0o600))
		var jobs []*iokit.Job
		for range 16 {
			jobs = append(jobs, iokit.Virtual(func() { must(f.WriteString("line\n")) }))
		}
		for _, j := range jobs {
			j.Wait(t)
		}
		if size := must(f.Stat()).Size(); size != 16*5 {
			t.Errorf("the file has %d bytes", size)
		}
		if _, err := f.WriteAt([]byte("x"), 0); (err != nil) != (flag == os.O_APPEND) {
			t.Errorf("WriteAt with flag %#x: %v", flag, err)
		}
		f.Close()
	}
}

func TestOpenFailure(t *testing.T) {
	_, err := wos.Open(filepath.Join(t.TempDir(), "absent"))
	is(t, err, fs.ErrNotExist)
	dir := must(wos.Open(t.TempDir()))
	defer dir.Close()
	_, err = dir.Read(make([]byte, 1))
	is(t, err, syscall.EISDIR)
}

func pipe(t *testing.T) (r, w *wos.File) {
	r, w, err := wos.Pipe()
	is(t, err, nil)
	t.Cleanup(func() {
		r.Close()
		w.Close()
	})
	return r, w
}

func TestNilFileIsInvalid(t *testing.T) {
	var f *wos.File
	_, readErr := f.Read(nil)
	_, writeErr := f.WriteString("x")
	_, statErr := f.Stat()
	for i, err := range []error{readErr, writeErr, statErr, f.Sync(), f.Truncate(0), f.Close()} {
		if !errors.Is(err, os.ErrInvalid) {
			t.Error(i, err)
		}
	}
}

func TestPipe(t *testing.T) {
	iokit.NoLeaks(t)
	flood := iokit.Pattern(1 << 20)
	iokit.OnEverySort(t, func(t *testing.T, start iokit.Starter) {
		r, w := pipe(t)
		if mode := must(r.Stat()).Mode(); mode.Type() != fs.ModeNamedPipe {
			t.Errorf("its mode is %v", mode)
		}
		read := func(want error) *iokit.Job {
			return start(func() {
				_, err := r.Read(make([]byte, 1))
				is(t, err, want)
			}).Parked(t)
		}
		j := read(weft.ErrInterrupted)
		j.Thread.Interrupt()
		j.Wait(t)
		j = read(os.ErrDeadlineExceeded)
		r.SetDeadline(time.Now())
		j.Wait(t)
		r.SetDeadline(time.Time{})
		writer := start(func() {
			must(w.Write(flood))
			w.Close()
		}).Parked(t)
		start(func() {
			if !bytes.Equal(must(io.ReadAll(r)), flood) {
				t.Error("wrong bytes")
			}
		}).Wait(t)
		writer.Wait(t)

		r, w = pipe(t)
		j = read(os.ErrClosed)
		r.Close()
		j.Wait(t)
		_, err := w.Write(flood)
		is(t, err, syscall.EPIPE)
	})
}

func blockingPipe(t *testing.T) (r, w int) {
	var fds [2]int
	is(t, syscall.Pipe(fds[:]), nil)
	t.Cleanup(func() { syscall.Close(fds[1]) })
	return fds[0], fds[1]
}

// A blocking pipe stands in for a disk that is slow. A scheduler of one goroutine
// has no hand-over to fall back on.
func TestBlockedReadStallsNobody(t *testing.T) {
	r, w := blockingPipe(t)
	f := must(wos.Adopt(os.NewFile(uintptr(r), "slow")))
	defer f.Close()
	queue := make(chan weft.Runnable, 4)
	defer close(queue)
	go func() {
		for r := range queue {
			r.Run()
		}
	}()
	one := weft.Virtual().Scheduler(weft.SchedulerFunc(func(r weft.Runnable) error { queue <- r; return nil }))
	reader := one.Start(func() { must(f.Read(make([]byte, 1))) })
	one.Start(func() { syscall.Write(w, []byte("x")) })
	if ended, _ := reader.JoinTimeout(testkit.Patience); !ended {
		t.Fatal("the read held up the writer")
	}
}

func TestWaitForAnyDescriptor(t *testing.T) {
	iokit.NoLeaks(t)
	iokit.OnEverySort(t, func(t *testing.T, start iokit.Starter) {
		r, w := blockingPipe(t)
		defer syscall.Close(r)
		ctx, cancel := context.WithCancel(t.Context())
		j := start(func() { is(t, wos.WaitReadable(ctx, uintptr(r)), context.Canceled) }).Parked(t)
		cancel()
		j.Wait(t)
		j = start(func() { is(t, wos.WaitReadable(t.Context(), uintptr(r)), nil) }).Parked(t)
		is(t, wos.WaitWritable(t.Context(), uintptr(w)), nil)
		syscall.Write(w, []byte("x"))
		j.Wait(t)
	})
	is(t, wos.WaitReadable(t.Context(), 1<<30), syscall.EBADF)
	regular := must(os.Open(os.Args[0]))
	defer regular.Close()
	is(t, wos.WaitReadable(t.Context(), regular.Fd()), nil)
}
