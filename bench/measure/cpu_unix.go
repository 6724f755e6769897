//go:build unix

package measure

import "syscall"

// CPU returns the user and system time that the process has used, in nanoseconds.
func CPU() float64 {
	var usage syscall.Rusage
	Check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return float64(usage.Utime.Nano() + usage.Stime.Nano())
}
