package main

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestRace(t *testing.T) {
	var screen strings.Builder
	finishers := play(&screen, 0, time.Hour)
	if frames := strings.Count(screen.String(), "\r"); frames != 30 || !slices.Equal(finishers, []string{"tortoise", "hare"}) {
		t.Errorf("%v finished, in %d frames", finishers, frames)
	}
}
