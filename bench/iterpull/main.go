// Iterpull is the benchmarks' iter.Pull side. It is a program of its own because
// linking iter.Pull would unlock the carriers of every other workload.
//
//	iterpull round-robin N DEPTH | walk DEPTH | create | same-fringe
package main

import (
	"iter"
	"os"
	"strconv"

	"github.com/weft/weft/bench/generators"
	"github.com/weft/weft/bench/measure"
)

func number(i int) int {
	n, err := strconv.Atoi(os.Args[i])
	measure.Check(err)
	return n
}

func main() {
	pull := iter.Pull[int]
	map[string]func(){
		"round-robin": func() { generators.RoundRobin(pull, number(2), number(3)) },
		"walk":        func() { generators.Walk(pull, number(2)) },
		"create":      func() { generators.Create(pull) },
		"same-fringe": func() { generators.SameFringe(pull) },
	}[os.Args[1]]()
}
