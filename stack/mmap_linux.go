package stack

import (
	"bytes"
	"math"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// reserve maps size bytes that cost nothing until they are touched.
func reserve(size uintptr) (base uintptr, ok bool) {
	// Where address space is rationed, Go's heap needs it more than we do.
	for _, resource := range []int{unix.RLIMIT_AS, unix.RLIMIT_DATA} {
		var limit unix.Rlimit
		if unix.Getrlimit(resource, &limit) == nil && limit.Cur != math.MaxUint64 {
			return 0, false
		}
	}
	if mode, _ := os.ReadFile("/proc/sys/vm/overcommit_memory"); bytes.HasPrefix(mode, []byte("2")) {
		return 0, false
	}
	p, err := unix.MmapPtr(-1, 0, nil, size, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err != nil {
		return 0, false
	}
	// Under mlockall a writable mapping would be filled at once.
	region := unsafe.Slice((*byte)(p), size)
	if unix.Munlock(region); unix.Mprotect(region, unix.PROT_READ|unix.PROT_WRITE) != nil {
		unix.MunmapPtr(p, size)
		return 0, false
	}
	advise(uintptr(p), size, unix.MADV_NOHUGEPAGE) // or one touch can cost 2 MiB
	return uintptr(p), true
}

// discard gives pages back to the system. It is safe on the scheduler's stack.
func discard(base, size uintptr) { advise(base, size, unix.MADV_DONTNEED) }

// advise ignores failure, which costs only memory.
func advise(base, size, advice uintptr) { unix.RawSyscallNoError(unix.SYS_MADVISE, base, size, advice) }
