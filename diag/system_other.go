//go:build !unix

package diag

import (
	"io/fs"
	"os"
)

var dumpSignals map[string]os.Signal

// privateTo relies on the temporary folder's being the user's own, as on Windows.
func privateTo(fs.FileInfo) (uid int, ok bool) { return os.Geteuid(), true }
