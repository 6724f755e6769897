// Gameloop scripts each runner of a race as a straight-line function. The scripts run
// only inside the frame's budget, on the main loop, so they share the world with no locks.
package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/weft/weft"
)

const track = 24

type runner struct {
	name           string
	speed, stamina int // steps in a frame, and frames before a nap
	nap            int // frames
	position       int
}

func (r *runner) script(loop *weft.Loop) {
	for {
		for range r.stamina {
			if r.position = min(r.position+r.speed, track); r.position == track {
				return
			}
			loop.NextFrame()
		}
		for range r.nap {
			loop.NextFrame()
		}
	}
}

func play(screen io.Writer, frameTime, budget time.Duration) (finishers []string) {
	var loop weft.Loop
	runners := []*runner{{name: "hare", speed: 4, stamina: 2, nap: 12}, {name: "tortoise", speed: 1, stamina: track}}
	for _, r := range runners {
		weft.Virtual().Scheduler(&loop).Name(r.name).Start(func() {
			r.script(&loop)
			finishers = append(finishers, r.name)
		})
	}
	for ; len(finishers) < len(runners); time.Sleep(frameTime) {
		loop.Run(budget)
		fmt.Fprint(screen, "\r")
		for _, r := range runners {
			fmt.Fprintf(screen, "%s |%-*s|  ", r.name, track, strings.Repeat("=", r.position))
		}
	}
	return finishers
}

func main() { fmt.Printf("\nthe %s wins\n", play(os.Stdout, time.Second/15, 4*time.Millisecond)[0]) }
