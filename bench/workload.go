package main

import (
	"os"
	"slices"
)

// A workload is one job, done by weft and by its peers.
type workload struct {
	name    string // group/job, with no spaces
	about   string // one line
	sides   []side // weft's first
	targets []target
	env     []string // for every side, such as GOMAXPROCS=1
	slow    bool     // left out unless -all is given or -run names it
}

// environment is what s is run in. Later entries win.
func (w workload) environment(s side) []string { return slices.Concat(os.Environ(), w.env, s.env) }

// A side reports its figures through package measure. It is either a function of
// this program, or another program that is given args.
type side struct {
	name    string
	run     func()
	program *program
	args    []string
	env     []string
}

// A target is what weft aims at in one unit: to be ratio times better than peer, or
// than the best peer if that is empty; or else to stay under most. Meeting or, if it
// is set, will do instead.
type target struct {
	unit  string
	peer  string
	ratio float64
	most  float64
	or    *target
}

var workloads []workload

func register(w ...workload) { workloads = append(workloads, w...) }

// versus returns the usual two sides.
func versus(onWeft, onGo func()) []side {
	return []side{{name: "weft", run: onWeft}, {name: "go", run: onGo}}
}

// faster is the usual target: a ratio of time to the best peer's.
func faster(ratio float64) []target { return []target{{unit: "ns/op", ratio: ratio}} }
