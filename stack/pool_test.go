package stack_test

import (
	"testing"

	"github.com/weft/weft/coro"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/stack"
)

// Compact leaves the nursery full of retired hosts, which have nothing to evict.
func TestNurseryRecoversFromRetiredHosts(t *testing.T) {
	testkit.NeedAssembly(t)
	if !testkit.Isolated(t, "GOMAXPROCS=1") {
		return
	}
	scope := coro.NewScope("idle")
	for range 3 {
		for range 5000 {
			coro.New(scope, func() { coro.Yield(scope) }).Run()
		}
		if hosts := stack.CurrentUsage().Hosts; hosts > 400 {
			t.Fatal(hosts, "hosts")
		}
		stack.Compact()
	}
}
