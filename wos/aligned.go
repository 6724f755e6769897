package wos

import "unsafe"

// Alignment suits O_DIRECT on common disks: make offsets and lengths multiples of it.
const Alignment = 4096

// Aligned returns a buffer of that size whose address is a multiple of Alignment.
//
//go:noinline
func Aligned(size int) []byte { // not inlined, or the buffer might be on a stack that moves
	if size < 0 {
		panic("wos: Aligned of a negative size")
	}
	b := make([]byte, size)
	if skew(b) != 0 {
		b = make([]byte, size+Alignment)
		b = b[skew(b):]
	}
	return b[:size:size]
}

func skew(b []byte) uintptr { return -uintptr(unsafe.Pointer(unsafe.SliceData(b))) % Alignment }
