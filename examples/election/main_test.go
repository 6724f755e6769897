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
	if !ok || !strings.HasPrefix(err.Error(), "sim: seed 3: failed: s4 and s2 both lead term 4\nthread 4 on s2 at 1.095045287s") {
		t.Fatalf("got %v", err)
	}
	if again, err := (sim.Config{}).Run(failure.Seed, buggy); again.Fingerprint != found.Fingerprint || err.Error() != failure.Error() {
		t.Errorf("the replay gave %v", err)
	}
}
