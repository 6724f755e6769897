//go:build linux

package native

/*
#include <stdint.h>
void native_set_local(int);
int native_local(void);
int native_identity(int);
int native_call_back(uintptr_t, int);
void native_read(int);
*/
import "C"

import "runtime/cgo"

// SetLocal sets a C thread-local variable.
func SetLocal(v int) { C.native_set_local(C.int(v)) }

// Local returns it.
func Local() int { return int(C.native_local()) }

// Identity returns v from C.
func Identity(v int) int { return int(C.native_identity(C.int(v))) }

// Read blocks in C until it has read a byte from fd.
func Read(fd uintptr) { C.native_read(C.int(fd)) }

// CallBack calls fn from C, and reports whether C's frame and thread-local, both set
// to mark, were intact afterwards.
func CallBack(mark int, fn func()) bool {
	handle := cgo.NewHandle(fn)
	defer handle.Delete()
	return C.native_call_back(C.uintptr_t(handle), C.int(mark)) != 0
}

//export nativeCallback
func nativeCallback(handle C.uintptr_t) { cgo.Handle(handle).Value().(func())() }
