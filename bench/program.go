package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// A program is a peer that is built when a workload first needs it. One that cannot
// be built is left out, with the reason.
type program struct {
	// build makes the program in the folder out, and returns the command that runs it.
	build func(out string) ([]string, error)

	built   bool
	command []string
	err     error
}

func (p *program) prepare(out string) ([]string, error) {
	if !p.built {
		p.built = true
		p.command, p.err = p.build(out)
	}
	return p.command, p.err
}

// source returns the path of something in this folder.
func source(name string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), name)
}

// goProgram is the main package in dir, which may be a module of its own.
func goProgram(dir string) *program {
	return &program{build: func(out string) ([]string, error) {
		binary := filepath.Join(out, strings.ReplaceAll(dir, "/", "-"))
		return []string{binary}, compile("go", "-C", source(dir), "build", "-o", binary, ".")
	}}
}

func compile(tool string, args ...string) error {
	if out, err := exec.Command(tool, args...).CombinedOutput(); err != nil {
		firstLine, _, _ := strings.Cut(string(out), "\n")
		return fmt.Errorf("%s: %w: %s", tool, err, firstLine)
	}
	return nil
}
