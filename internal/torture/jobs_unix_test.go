//go:build unix

package torture

import (
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
)

func init() {
	systemJobs["io/exec"] = func(w *worker) error {
		text := w.text()
		cmd := exec.Command("cat")
		cmd.Stdin = strings.NewReader(text)
		w.pause()
		got, err := cmd.Output()
		return expect(string(got), text, err)
	}
	systemJobs["io/signal"] = func(w *worker) error {
		arrived := make(chan os.Signal, 1)
		signal.Notify(arrived, syscall.SIGWINCH)
		defer signal.Stop(arrived)
		err := syscall.Kill(os.Getpid(), syscall.SIGWINCH)
		w.pause()
		return expect[os.Signal](<-arrived, syscall.SIGWINCH, err)
	}
}
