package wos_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/internal/testkit/iokit"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/wos"
)

const block = wos.Alignment

var contents = iokit.Pattern(256 * block)

func filled(t *testing.T, flag int) *wos.File {
	f, err := wos.OpenFile(filepath.Join(t.TempDir(), "f"), os.O_RDWR|os.O_CREATE|flag, 0o600)
	if errors.Is(err, syscall.EINVAL) {
		t.Skip("this file system lacks O_DIRECT")
	}
	t.Cleanup(func() { f.Close() })
	iokit.Virtual(func() {
		must(f.WriteAt(append(wos.Aligned(len(contents))[:0], contents...), 0))
		is(t, f.Sync(), nil)
	}).Wait(t)
	return f
}

func checkBlock(t *testing.T, got []byte, i int) {
	if !bytes.Equal(got, contents[i*block:][:len(got)]) {
		t.Errorf("block %d is wrong", i)
	}
}

// More are in flight than a ring's queues hold, while their threads are frozen and
// interrupted, and then the file is closed.
func TestDirectReadsInFlight(t *testing.T) {
	iokit.NoLeaks(t)
	f := filled(t, wos.O_DIRECT)
	testkit.BusyCollector(t)
	var succeeded atomic.Int32
	threads := make([]*weft.Thread, testkit.Scale(5000, 300))
	if weft.Engine().Poller != "io_uring" {
		threads = threads[:100] // each takes an OS thread
	}
	iokit.Virtual(func() {
		for i := range threads {
			threads[i] = weft.Go(func() {
				for buffer := wos.Aligned(block); ; succeeded.Add(1) {
					if _, err := f.ReadAt(buffer, int64(i%256*block)); err != nil {
						is(t, err, os.ErrClosed)
						return
					}
					checkBlock(t, buffer, i%256)
					clear(buffer)
				}
			})
		}
		for int(succeeded.Load()) < 2*len(threads) && !t.Failed() {
			for _, other := range threads {
				(*thread.Thread)(other).Stack().Freeze()
				other.Interrupt()
			}
			weft.Yield()
		}
		is(t, f.Close(), nil)
		for _, other := range threads {
			other.Join()
		}
	}).Wait(t)
}

func TestReadsOfAPartlyCachedFile(t *testing.T) {
	f := filled(t, 0)
	evict := func(from, blocks int64) {
		must(f.SyscallConn()).Control(func(fd uintptr) { unix.Fadvise(int(fd), from*block, blocks*block, unix.FADV_DONTNEED) })
	}
	iokit.OnEverySort(t, func(t *testing.T, start iokit.Starter) {
		start(func() {
			var small [block]byte
			evict(0, 256)
			must(f.ReadAt(small[:], 200*block))
			checkBlock(t, small[:], 200)

			evict(128, 128)
			all := make([]byte, len(contents)+1)
			must(f.Seek(0, io.SeekStart))
			if n, err := f.Read(all); n != len(contents) || err != nil {
				t.Errorf("read %d, %v", n, err)
			}
			checkBlock(t, all[:len(contents)], 0)
			_, err := f.Read(all)
			is(t, err, io.EOF)
		}).Wait(t)
	})
}

func TestCachedReadNeitherWaitsNorAllocates(t *testing.T) {
	testkit.NeedAssembly(t)
	f, buffer := filled(t, 0), make([]byte, block)
	var mounts atomic.Int32
	counting := weft.SchedulerFunc(func(r weft.Runnable) error {
		mounts.Add(1)
		go r.Run()
		return nil
	})
	var probe error
	must(f.SyscallConn()).Control(func(fd uintptr) { _, probe = unix.Preadv2(int(fd), [][]byte{buffer}, 0, unix.RWF_NOWAIT) })
	if probe != nil {
		t.Skip("no RWF_NOWAIT here: ", probe)
	}
	weft.Virtual().Scheduler(counting).Start(func() {
		if n := testing.AllocsPerRun(100, func() { f.ReadAt(buffer, 0) }); n != 0 || mounts.Load() != 1 {
			t.Errorf("%v allocations for each read, and %d waits", n, mounts.Load()-1)
		}
	}).Join()
}

// overfill checks that a write that does not fit says how much of it did.
func overfill(t *testing.T, dir string, want error) {
	for _, flag := range []int{0, os.O_SYNC} {
		name := filepath.Join(dir, "overfilled")
		f := must(wos.OpenFile(name, os.O_WRONLY|os.O_CREATE|flag, 0o600))
		iokit.Virtual(func() {
			n, err := f.Write(contents)
			is(t, err, want)
			if kept := must(os.ReadFile(name)); n == 0 || !bytes.Equal(kept, contents[:n]) {
				t.Errorf("it says it wrote %d bytes, and the file has %d", n, len(kept))
			}
		}).Wait(t)
		is(t, f.Close(), nil)
		os.Remove(name)
	}
}

func TestFullDisk(t *testing.T) {
	dir := os.Getenv("WEFT_TEST_SMALL_DISK")
	if dir == "" {
		t.Skip("needs a file system of under 1 MiB in WEFT_TEST_SMALL_DISK, as the guest of .ci/qemu-system has")
	}
	overfill(t, dir, syscall.ENOSPC)
}

func TestFileSizeLimit(t *testing.T) {
	if !testkit.Isolated(t) {
		return
	}
	var limit syscall.Rlimit
	syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit)
	defer syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit)
	is(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 100_000, Max: limit.Max}), nil)
	overfill(t, t.TempDir(), syscall.EFBIG)
}

func TestAligned(t *testing.T) {
	for _, size := range []int{1, 512, block, 3 * block, 100_000} {
		if b := wos.Aligned(size); len(b) != size || uintptr(unsafe.Pointer(&b[0]))%wos.Alignment != 0 {
			t.Errorf("%d bytes at %p for size %d", len(b), b, size)
		}
	}
}
