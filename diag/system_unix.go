//go:build unix

package diag

import (
	"io/fs"
	"os"
	"syscall"
)

var dumpSignals = map[string]os.Signal{"quit": syscall.SIGQUIT, "usr1": syscall.SIGUSR1, "usr2": syscall.SIGUSR2}

// privateTo returns the only user who may use a file, if there is just one.
func privateTo(info fs.FileInfo) (uid int, ok bool) {
	return int(info.Sys().(*syscall.Stat_t).Uid), info.Mode().Perm()&0o077 == 0
}
