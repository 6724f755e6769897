package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime/pprof"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/bench/measure"
)

// runSide runs the side that is named "workload:side".
func runSide(name, profile string) error {
	workloadName, sideName, _ := strings.Cut(name, ":")
	for _, w := range workloads {
		for _, s := range w.sides {
			if w.name != workloadName || s.name != sideName || s.run == nil {
				continue
			}
			// Settings such as GOMAXPROCS are read as a process starts.
			again := exec.Command(os.Args[0], os.Args[1:]...)
			again.Env, again.Stdout, again.Stderr = w.environment(s), os.Stdout, os.Stderr
			if slices.ContainsFunc(again.Environ(), isUnset) {
				return again.Run()
			}
			return profiled(profile, s.run)
		}
	}
	return fmt.Errorf("this program has no side %q", name)
}

func isUnset(assignment string) bool { return !slices.Contains(os.Environ(), assignment) }

func profiled(file string, run func()) error {
	if file == "" {
		run()
		return nil
	}
	out, err := os.Create(file)
	if err != nil {
		return err
	}
	if err := pprof.StartCPUProfile(out); err != nil {
		return err
	}
	run()
	pprof.StopCPUProfile()
	return out.Close()
}

// onThread returns a function that runs fn on a virtual thread, and waits for it.
func onThread(fn func()) func() {
	return func() { measure.Check(weft.Go(fn).Join()) }
}
