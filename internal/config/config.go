// Package config holds weft's settings, and reads them from the WEFT variable.
package config

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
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
	// The default is 131072.
	ResidentStacks int
	// stackmode: when stacks are frozen. "throughput", the default, freezes one
	// when its host is needed; "pausetime" leaves that to the background;
	// "deterministic" never moves a stack that is larger than SwitchBytes.
	StackMode string
	// switchbytes: the largest stack that the deterministic mode moves. The
	// default is 2 KiB.
	SwitchBytes int64
	// stackbudget: a soft limit on the bytes of unfrozen stacks. The default is none.
	StackBudget int64
	// verbose: what to log through slog, such as "pin+handover". The topics are
	// engine, thread, pin, handover, stack and all.
	Verbose string
	// track: what is noted for dumps. "locks", the default, lists monitors and
	// reentrant locks if the program imports package diag; "all" also notes where
	// each thread is started; "off" does neither.
	Track string

	// The rest take effect in a program that imports package diag.

	// diag: "on" listens for the weft command, on a socket for this user alone.
	Diag string
	// diagdir: the folder of that socket. The default is weft-UID in os.TempDir.
	DiagDir string
	// dumpsignal: "quit", "usr1" or "usr2" has that signal print a dump.
	DumpSignal string
}

// Logs reports whether c.Verbose includes topic.
func Logs(c *Config, topic string) bool {
	topics := strings.Split(c.Verbose, "+")
	return slices.Contains(topics, topic) || slices.Contains(topics, "all")
}

// settings lists the keys of WEFT, bound to the fields of c.
func (c *Config) settings() []setting {
	return []setting{
		choice("engine", &c.Engine, "auto", "asm", "portable"),
		count("carriers", &c.Carriers, 4096),
		choice("lock", &c.Lock, "auto", "off"),
		choice("poller", &c.Poller, "auto", "io_uring", "epoll", "go"),
		duration("timeslice", &c.TimeSlice, 10*time.Millisecond).live(),
		duration("pinthreshold", &c.PinThreshold, 20*time.Millisecond).live(),
		count("mappedstacks", &c.MappedStacks, 16384),
		count("residentstacks", &c.ResidentStacks, 1<<24).live(),
		choice("stackmode", &c.StackMode, "throughput", "pausetime", "deterministic").live(),
		size("switchbytes", &c.SwitchBytes, 2<<10).live(),
		size("stackbudget", &c.StackBudget, 0).live(),
		subset("verbose", &c.Verbose, "off", "engine", "thread", "pin", "handover", "stack", "all").live(),
		choice("track", &c.Track, "locks", "all", "off").live(),
		choice("diag", &c.Diag, "off", "on"),
		path("diagdir", &c.DiagDir),
		choice("dumpsignal", &c.DumpSignal, "off", "quit", "usr1", "usr2"),
	}
}

// ErrInUse is the error of a Set that comes too late.
var ErrInUse = errors.New("weft: Configure called after weft's first use")

var state struct {
	sync.Mutex
	program   Config
	followers []func(*Config)
}

// current is nil until the first use.
var current atomic.Pointer[Config]

// Set records the program's settings, which WEFT overrides. It reports what is
// wrong with either.
func Set(c Config) error {
	state.Lock()
	defer state.Unlock()
	if current.Load() != nil {
		return ErrInUse
	}
	if _, err := Resolve(c, os.Getenv("WEFT")); err != nil {
		return err
	}
	state.program = c
	return nil
}

// Get returns the settings. From its first call on, only Update changes them. It
// panics if WEFT is wrong.
func Get() *Config {
	if c := current.Load(); c != nil {
		return c
	}
	return first()
}

func first() *Config {
	state.Lock()
	defer state.Unlock()
	if current.Load() == nil {
		c, err := Resolve(state.program, os.Getenv("WEFT"))
		if err != nil {
			panic(err)
		}
		publish(&c)
	}
	return current.Load()
}

func publish(c *Config) {
	for _, fn := range state.followers {
		fn(c)
	}
	current.Store(c)
}

// OnChange has fn called with the settings at their first use, and at each Update.
// It is for init functions. fn must not call weft, nor wait for anything that does.
func OnChange(fn func(*Config)) {
	state.Lock()
	defer state.Unlock()
	state.followers = append(state.followers, fn)
	if c := current.Load(); c != nil {
		fn(c)
	}
}

// Update changes settings, given as in WEFT, in a running program: all or none.
func Update(text string) error {
	Get()
	state.Lock()
	defer state.Unlock()
	old := *current.Load()
	c, err := Resolve(old, text)
	if err != nil {
		return err
	}
	before := Values(old)
	for i, v := range Values(c) {
		if v != before[i] && !v.Live {
			return fmt.Errorf("weft: %s cannot change in a running program", v.Key)
		}
	}
	publish(&c)
	return nil
}

// A Value is one setting, as it is written in WEFT.
type Value struct {
	Key, Value string
	Live       bool // Update can change it
}

// Values lists the settings.
func Values(c Config) (values []Value) {
	for _, s := range c.settings() {
		text, _ := s.settle()
		values = append(values, Value{s.key, text, s.changeable})
	}
	return values
}
