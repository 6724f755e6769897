package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/diag"
)

const howToListen = "a program must call diag.Listen, or import package diag and run with WEFT=diag=on"

// process returns the program that the operand names, or the only one.
func (s *session) process(operands []string) (diag.Process, error) {
	var name string
	if len(operands) > 0 {
		name = operands[0]
	}
	if pid, err := strconv.Atoi(name); err == nil {
		return diag.Attach(pid)
	}
	if info, err := os.Stat(name); err == nil && info.Mode()&fs.ModeSocket != 0 {
		return diag.AttachSocket(name), nil
	}
	matches := s.listening(name)
	switch {
	case len(matches) == 1:
		return diag.Attach(matches[0].PID)
	case len(matches) > 1:
		var choices []string
		for _, m := range matches {
			choices = append(choices, fmt.Sprintf("%d (%s)", m.PID, m.Program))
		}
		return nil, usagef("say which program: %s", strings.Join(choices, ", "))
	case name == "":
		return nil, errors.New("nothing is listening; " + howToListen)
	}
	return nil, fmt.Errorf("no program named %q is listening; weft list shows those that are", name)
}

// listening returns the programs of that name, or all if it is empty.
func (s *session) listening(name string) []diag.Info {
	return slices.DeleteFunc(diag.Processes(s.ctx), func(i diag.Info) bool { return name != "" && i.Program != name })
}

// namesFile reports whether the operand is a file. A program's name comes first, since
// its binary may well be here.
func (s *session) namesFile(operands []string) bool {
	if len(operands) == 0 {
		return false
	}
	name := operands[0]
	if _, err := strconv.Atoi(name); err == nil {
		return false
	}
	info, err := os.Stat(name)
	if err != nil {
		return name == "-" || strings.ContainsAny(name, `/\`) || strings.HasSuffix(name, ".json") || strings.HasSuffix(name, ".jsonl")
	}
	return info.Mode()&fs.ModeSocket == 0 && len(s.listening(name)) == 0
}

// load reads the named file, or standard input for "-". It gives up when ctx ends,
// since a terminal or a pipe may keep it waiting.
func load[T any](ctx context.Context, name string, read func(io.Reader) (T, error)) (T, error) {
	var (
		v, none T
		stdin   = os.Stdin
		done    = make(chan error, 1)
	)
	go func() {
		var err error
		if name != "-" {
			v, err = readFile(name, read)
		} else if v, err = read(stdin); err != nil {
			err = fmt.Errorf("standard input: %w", err)
		}
		done <- err
	}()
	select {
	case err := <-done:
		return v, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

func readFile[T any](name string, read func(io.Reader) (T, error)) (v T, err error) {
	in, err := os.Open(name)
	if err != nil {
		return v, err
	}
	defer in.Close()
	if v, err = read(in); err != nil {
		err = fmt.Errorf("%s: %w", name, err)
	}
	return v, err
}

// dump takes a dump of the operand, or reads it.
func (s *session) dump(operands []string, o diag.DumpOptions) (*diag.Dump, error) {
	if s.namesFile(operands) {
		return load(s.ctx, operands[0], diag.ReadDump)
	}
	p, err := s.process(operands)
	if err != nil {
		return nil, err
	}
	return p.Snapshot(s.ctx, o)
}
