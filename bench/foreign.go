package main

import (
	"fmt"
	"os"
	"path/filepath"
)

// The peers in other languages. Each takes the name of a job and its sizes.

var loomProgram = &program{build: func(out string) ([]string, error) {
	const exports = "--add-exports=java.base/jdk.internal.vm=ALL-UNNAMED"
	bin := ""
	if home := os.Getenv("JAVA_HOME"); home != "" {
		bin = filepath.Join(home, "bin") + string(filepath.Separator)
	}
	if err := compile(bin+"javac", "-source", "25", exports, "-d", out, source("peers/loom/Loom.java")); err != nil {
		return nil, fmt.Errorf("it needs JDK 25, on PATH or in JAVA_HOME: %w", err)
	}
	return []string{bin + "java", exports, "-Xss16m", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Loom::descend", "-cp", out, "Loom"}, nil
}}

var boostProgram = &program{build: func(out string) ([]string, error) {
	binary := filepath.Join(out, "boost")
	if err := compile("g++", "-std=c++17", "-O2", "-o", binary, source("peers/boost/fibers.cpp"), "-l:libboost_context.a"); err != nil {
		return nil, fmt.Errorf("it needs g++ and Boost.Context: %w", err)
	}
	return []string{binary}, nil
}}

var iterPullProgram = goProgram("iterpull")

func loom(job string, sizes ...int) side     { return sideOf("loom", loomProgram, job, sizes) }
func boost(job string, sizes ...int) side    { return sideOf("boost", boostProgram, job, sizes) }
func iterPull(job string, sizes ...int) side { return sideOf("iter.Pull", iterPullProgram, job, sizes) }

func sideOf(name string, p *program, job string, sizes []int) side {
	args := []string{job}
	for _, n := range sizes {
		args = append(args, fmt.Sprint(n))
	}
	return side{name: name, program: p, args: args}
}
