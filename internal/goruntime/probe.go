package goruntime

import (
	"errors"
	"fmt"
	"go/version"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// newestTested is the last Go release that the suite has passed on. The build
// constraint in linkname.go names the one after it.
const newestTested = "go1.27"

var probed atomic.Bool

// Probe learns the running toolchain's runtime, and says why not if it cannot be
// certain of it. It must return before anything calls SetLocal.
var Probe = sync.OnceValue(func() error {
	if err := checkBuild(); err != nil {
		return err
	}
	layout, err := findLayout()
	if err == nil {
		err = findSymbols(&layout)
	}
	if err == nil {
		err = checkWaitReasons(&layout)
	}
	if err != nil {
		return fmt.Errorf("self-check failed: %w", err)
	}
	// Others may be reading Local, and read the rest once they find a value there.
	local := layout.Local
	layout.Local = gSyscallSP
	Layout = layout
	atomic.StoreUintptr(&Layout.Local, local)
	probed.Store(true)
	return nil
})

func checkBuild() error {
	release, _, _ := strings.Cut(runtime.Version(), " ")
	switch {
	case runtime.GOOS != "linux" || runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64":
		return fmt.Errorf("no assembly engine for %s/%s", runtime.GOOS, runtime.GOARCH)
	case !version.IsValid(release) || version.Compare(version.Lang(release), newestTested) > 0:
		return fmt.Errorf("%s is not a tested release (the newest is %s)", runtime.Version(), newestTested)
	case Race:
		return errors.New("built with -race")
	case !Supported:
		return errors.New("built with -msan, -asan or cgocheck2")
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, s := range info.Settings {
			if s.Key == "-gcflags" && slices.Contains(strings.Fields(strings.ReplaceAll(s.Value, "=", " ")), "-N") {
				return errors.New("built for a debugger, with -gcflags=-N")
			}
		}
	}
	return nil
}

// checkWaitReasons makes a coroutine, to see that the runtime numbers its states
// as weft does, and lets it end.
func checkWaitReasons(layout *SwitchLayout) error {
	slot := newcoro(func(*coro) {})
	status := atomic.LoadUint32(At[uint32](uintptr(slot.gp)+layout.Status)) &^ statusScan
	reason := *At[uint8](uintptr(slot.gp) + layout.WaitReason)
	coroswitch(slot)
	if status != StatusWaiting || reason != ReasonCoroutine {
		return fmt.Errorf("a new coroutine has status %d and wait reason %d", status, reason)
	}
	return nil
}
