//go:build weftmodel

package model

import "iter"

var pause func(struct{}) bool // set while an actor runs

// Step marks a point where another actor may run.
func Step() {
	if pause != nil {
		pause(struct{}{})
	}
}

// Explore runs a scenario once for each order of its actors' steps, and returns
// how many there were. setUp returns fresh actors, and the check of what they did.
// Memory is sequentially consistent.
func Explore(setUp func() (actors []func(), check func())) (schedules int) {
	var path []choice
	for {
		actors, check := setUp()
		path = run(actors, path)
		check()
		schedules++
		for len(path) > 0 && path[len(path)-1].exhausted() {
			path = path[:len(path)-1]
		}
		if len(path) == 0 {
			return schedules
		}
		path[len(path)-1].taken++
	}
}

type choice struct{ taken, options int }

func (c choice) exhausted() bool { return c.taken == c.options-1 }

// run follows path, and extends it with first choices until the actors have ended.
func run(actors []func(), path []choice) []choice {
	var live []func() (struct{}, bool)
	for _, actor := range actors {
		next, _ := iter.Pull(func(yield func(struct{}) bool) {
			var resume func(struct{}) bool
			resume = func(struct{}) bool {
				yield(struct{}{})
				pause = resume
				return true
			}
			pause = resume
			actor()
		})
		live = append(live, next)
	}
	for depth := 0; len(live) > 0; depth++ {
		if depth == len(path) {
			path = append(path, choice{0, len(live)})
		}
		i := path[depth].taken
		if _, more := live[i](); !more {
			live = append(live[:i], live[i+1:]...)
		}
	}
	pause = nil
	return path
}
