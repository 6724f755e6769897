// Package affinity binds OS threads to CPUs.
package affinity

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// Check reports a CPU that the process may not use.
func Check(cpus []int) error {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(os.Getpid(), &allowed); err != nil {
		return os.NewSyscallError("sched_getaffinity", err)
	}
	for _, cpu := range cpus {
		if cpu < 0 || !allowed.IsSet(cpu) {
			return fmt.Errorf("this process may not use CPU %d", cpu)
		}
	}
	return nil
}

// Bind confines the caller's OS thread, which it must have locked, to cpu. If that
// CPU has been taken away since Check, the thread stays as it is.
func Bind(cpu int) {
	var set unix.CPUSet
	set.Set(cpu)
	unix.SchedSetaffinity(0, &set)
}

// OnMainThread reports whether the caller is on the process's first thread, whose
// affinity stands for the process's, and which never ends.
func OnMainThread() bool { return unix.Gettid() == os.Getpid() }
