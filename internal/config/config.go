// Package config holds weft's settings, and reads them from the WEFT variable.
package config

import (
	"errors"
	"os"
	"sync"
	"time"
)

// Config is weft's settings. In each field the zero value means the default. The
// name before each comment is the field's key in WEFT.
type Config struct {
	// engine: "asm" makes a fallback an error; "portable" forces one.
	Engine string
	// carriers: how many threads the default scheduler runs at once. The
	// default follows GOMAXPROCS.
	Carriers int
	// lock: "off" keeps carriers from locking their OS threads.
	Lock string
	// poller: "io_uring", "epoll" or "go". The default is the best that works.
	Poller string
	// timeslice: how long a thread may compute before its carrier's queue is
	// handed over. The default is 10 ms.
	TimeSlice time.Duration
	// pinthreshold: the shortest pinned wait that is reported. The default is 20 ms.
	PinThreshold time.Duration
	// mappedstacks: how many hosts may have an mmapped stack. The default is
	// four for each processor, and at least 16.
	MappedStacks int
	// residentstacks: how many stacks that are in frequent use stay unfrozen.
	// The default is 16384.
	ResidentStacks int
}

// settings lists the keys of WEFT, bound to the fields of c.
func (c *Config) settings() []setting {
	return []setting{
		choice("engine", &c.Engine, "auto", "asm", "portable"),
		count("carriers", &c.Carriers, 4096),
		choice("lock", &c.Lock, "auto", "off"),
		choice("poller", &c.Poller, "auto", "io_uring", "epoll", "go"),
		duration("timeslice", &c.TimeSlice, 10*time.Millisecond),
		duration("pinthreshold", &c.PinThreshold, 20*time.Millisecond),
		count("mappedstacks", &c.MappedStacks, 16384),
		count("residentstacks", &c.ResidentStacks, 1<<24),
	}
}

// ErrInUse is the error of a Set that comes too late.
var ErrInUse = errors.New("weft: Configure called after weft's first use")

var state struct {
	sync.Mutex
	program Config
	inUse   bool
}

// Set records the program's settings, which WEFT overrides. It reports what is
// wrong with either.
func Set(c Config) error {
	state.Lock()
	defer state.Unlock()
	if state.inUse {
		return ErrInUse
	}
	if _, err := Resolve(c, os.Getenv("WEFT")); err != nil {
		return err
	}
	state.program = c
	return nil
}

// Get returns the settings, which are fixed from its first call on. It panics if
// WEFT is wrong.
var Get = sync.OnceValue(func() *Config {
	state.Lock()
	defer state.Unlock()
	state.inUse = true
	c, err := Resolve(state.program, os.Getenv("WEFT"))
	if err != nil {
		panic(err)
	}
	return &c
})
