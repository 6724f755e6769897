package main

import (
	"cmp"
	"flag"
	"fmt"
	"runtime"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/config"
	"github.com/weft/weft/internal/plain"
	"github.com/weft/weft/park"
	"github.com/weft/weft/stack"
)

// A finding is a line of doctor's.
type finding struct {
	Name   string `json:"name"`
	Result string `json:"result"`
	Why    string `json:"why"`
}

func doctor(s *session, _ *flag.FlagSet) func([]string) error {
	return func([]string) error {
		findings, err := examine()
		if err != nil {
			return err
		}
		return s.print(findings, func(p plain.Printer) {
			p.Table(func(p plain.Printer) {
				for _, c := range findings {
					p.Printf("%s\t%s\t%s\n", c.Name, c.Result, c.Why)
				}
			})
			p.Printf("\nA program that is built with another Go or other flags may differ: weft list shows what each got.\n")
		})
	}
}

func examine() (findings []finding, err error) {
	defer func() {
		// Settings that cannot be met panic at weft's first use.
		if failure := recover(); failure != nil {
			err = fmt.Errorf("%v", failure)
		}
	}()
	e := weft.Engine()
	findings = append(findings, finding{"go", runtime.Version(), fmt.Sprintf("%s/%s, GOMAXPROCS %d", runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0))})
	if e.Name != "asm" {
		return append(findings, finding{"engine", e.Name, e.Reason}, finding{"poller", e.Poller, "the portable engine uses Go's own"}), nil
	}
	findings = append(findings, finding{"engine", e.Name, "the runtime passed the self-check"}, finding{"poller", e.Poller, whyPoller()})

	locking := map[bool]string{true: "locked", false: "unlocked"}[e.Locked]
	parallelism := fmt.Sprint(weft.SchedulerStats().Parallelism, ", ", locking)
	findings = append(findings, finding{"carriers", parallelism, cmp.Or(e.Reason, "each holds an OS thread while it carries threads")})

	stacks := finding{"stacks", "Go's", "no address space could be reserved; see ulimit -v and vm.overcommit_memory"}
	if err := weft.Go(func() {
		if stack.Here().Mapped() {
			stacks = finding{"stacks", "mmapped", "the busiest stacks grow in place"}
		}
	}).Join(); err != nil {
		return nil, err
	}
	return append(findings, stacks), nil
}

func whyPoller() string {
	if want := config.Get().Poller; want != "auto" {
		return "poller=" + want + " is set"
	}
	if err := park.ProbeRing(); err != nil {
		return "io_uring is unavailable: " + err.Error()
	}
	return "the kernel ran a trial request"
}
