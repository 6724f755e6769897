package main

import (
	"errors"
	"flag"
	"strings"
	"testing"

	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/sim"
)

var bug = flag.Bool("bug", false, "have TestElection run the election with its bug, and so fail")

func TestElection(t *testing.T) {
	sim.Config{Seeds: testkit.Scale(200, 10)}.Test(t, func() { scenario(!*bug) })
}

// The seed and the moment are the same on every engine and CPU.
func TestBugIsFoundAndReplayed(t *testing.T) {
	buggy := func() { scenario(false) }
	found, err := sim.Config{}.Search(buggy)
	failure, ok := errors.AsType[*sim.Failure](err)
	if !ok || !strings.HasPrefix(err.Error(), "sim: seed 136: failed: s2 and s4 both lead term 7\nthread 6 on s4 at 1.364824013s") {
		t.Fatalf("got %v", err)
	}
	if again, err := (sim.Config{}).Run(failure.Seed, buggy); again.Fingerprint != found.Fingerprint || err.Error() != failure.Error() {
		t.Errorf("the replay gave %v", err)
	}
}
