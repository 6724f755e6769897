#include <errno.h>
#include <stdint.h>
#include <unistd.h>

#include "_cgo_export.h"

static __thread int local;

void native_set_local(int v) { local = v; }
int native_local(void) { return local; }
int native_identity(int v) { return v; }

int native_call_back(uintptr_t handle, int mark) {
	volatile int in_frame = mark;
	local = mark;
	nativeCallback(handle);
	return in_frame == mark && native_local() == mark;
}

void native_read(int fd) {
	char byte;
	while (read(fd, &byte, 1) < 0 && errno == EINTR) {
	}
}
