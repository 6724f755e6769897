package sim_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/sim"
)

var background = context.Background()

// fails checks that err matches want, and has each of texts.
func fails(t *testing.T, err, want error, texts ...string) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("no %q in: %v", text, err)
		}
	}
}

// check runs main under some seeds.
func check(t *testing.T, main func()) {
	t.Helper()
	sim.Config{Seeds: testkit.Scale(20, 3)}.Test(t, main)
}

func equal[T comparable](got, want T) {
	if got != want {
		sim.Failf("got %v, want %v", got, want)
	}
}

func is(got, want error) {
	if !errors.Is(got, want) {
		sim.Failf("got error %v, want %v", got, want)
	}
}

func must[T any](v T, err error) T {
	is(err, nil)
	return v
}

func since(t time.Time) time.Duration { return weft.Now().Sub(t) }
