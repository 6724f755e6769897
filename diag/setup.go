package diag

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"sync"

	"github.com/weft/weft/internal/config"
	"github.com/weft/weft/internal/event"
	"github.com/weft/weft/internal/locks"
	"github.com/weft/weft/stack"
)

// Nothing is started until the program first uses weft.
func init() {
	locks.Listing.Store(true) // a monitor may be entered before the settings are read
	var once sync.Once
	config.OnChange(func(c *config.Config) {
		locks.Listing.Store(c.Track != "off")
		once.Do(func() {
			stack.AnnounceFrozenThreads()
			event.Observe(noteDropped, event.Dropped)
			if c.Diag == "on" || c.DumpSignal != "off" {
				go obey(c)
			}
		})
	})
}

// obey only logs a failure: a service should not die for want of its diagnostics.
func obey(c *config.Config) {
	if sig := dumpSignals[c.DumpSignal]; sig != nil {
		DumpOnSignal(os.Stderr, sig)
	} else if c.DumpSignal != "off" {
		slog.Error("weft: this system has no such signal", "dumpsignal", c.DumpSignal)
	}
	if c.Diag == "on" {
		if _, err := Listen(); err != nil {
			slog.Error("weft: diag=on is set, but the socket cannot be opened", "error", err)
		}
	}
}

// DumpOnSignal writes a dump to w, with at most 20 threads of each group, whenever the
// program gets one of the signals, until stop is called. The program carries on.
func DumpOnSignal(w io.Writer, signals ...os.Signal) (stop func()) {
	if len(signals) == 0 {
		panic("diag: DumpOnSignal needs a signal")
	}
	arrived := make(chan os.Signal, 1)
	signal.Notify(arrived, signals...)
	go func() {
		for range arrived {
			fmt.Fprintln(w)
			Snapshot().WriteText(w, 20)
		}
	}()
	return sync.OnceFunc(func() {
		signal.Stop(arrived)
		close(arrived)
	})
}
