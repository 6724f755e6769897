package model_test

import (
	"strings"
	"testing"

	"github.com/weft/weft/internal/testkit"
)

// The checks need a build of their own, in which Step is not empty.
func TestAllInterleavings(t *testing.T) {
	out := testkit.Go(t, "../..", nil, "test", "-tags=weftmodel", "-run=^TestModel", "-v", "./carrier", "./internal/thread")
	if t.Log(out); !strings.Contains(out, "PASS: TestModelQueue") || !strings.Contains(out, "PASS: TestModelPermit") {
		t.Error("a check did not run")
	}
}
