package weft

import (
	"runtime"

	"github.com/weft/weft/carrier"
	"github.com/weft/weft/internal/config"
	"github.com/weft/weft/park"
	"github.com/weft/weft/stack"
)

// Config is weft's settings. docs/configuration.md describes each.
type Config = config.Config

// Configure sets weft up, before its first use. The WEFT variable, in the form
// "engine=portable,carriers=4", overrides c. Configure reports what is wrong with
// either; in a program that does not call it, the first use panics with that error.
func Configure(c Config) error { return config.Set(c) }

// EngineInfo describes how weft runs in this process.
type EngineInfo struct {
	Name   string // "asm" or "portable"
	Reason string // why the engine is portable, or why carriers are not locked
	Poller string // "io_uring", "epoll" or "go"
	Locked bool   // whether carriers lock their OS threads
}

// Engine returns the engine in use. It counts as a use.
func Engine() EngineInfo {
	if err := stack.Fallback(); err != nil {
		return EngineInfo{Name: "portable", Reason: err.Error(), Poller: "go"}
	}
	info := EngineInfo{Name: "asm", Poller: park.PollerKind(), Locked: carrier.Locks()}
	if config.Get().Lock == "off" {
		info.Reason = "carriers are unlocked: lock=off is set"
	} else if !info.Locked {
		info.Reason = "carriers are unlocked: the program may use iter.Pull"
	}
	return info
}

// String returns the engine's name, and any reason.
func (e EngineInfo) String() string {
	if e.Reason == "" {
		return e.Name
	}
	return e.Name + " (" + e.Reason + ")"
}

// Stats are the default scheduler's gauges (Parallelism, Carriers, Mounted, Queued)
// and counters (Steals, HandOvers).
type Stats = carrier.Stats

// SchedulerStats samples the default scheduler. The portable engine has no
// carriers, and gives only Parallelism.
func SchedulerStats() Stats {
	if stack.Fallback() != nil {
		return Stats{Parallelism: runtime.GOMAXPROCS(0)}
	}
	return defaultPool().Stats()
}
