package diagtest_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/coro"
	"github.com/weft/weft/diag/diagtest"
	"github.com/weft/weft/internal/testkit"
)

type mockTest struct {
	testing.TB
	cleanup func()
	errors  string
}

func (m *mockTest) Cleanup(fn func())                 { m.cleanup = fn }
func (m *mockTest) Errorf(format string, args ...any) { m.errors += fmt.Sprintf(format, args...) }

func verdict(t *testing.T, grace time.Duration, body func()) string {
	m := &mockTest{TB: t}
	diagtest.NoLeaksWithin(m, grace)
	body()
	m.cleanup()
	return m.errors
}

func TestNoLeaks(t *testing.T) {
	sleeper := func(name string) {
		th := weft.Virtual().Name(name).Start(func() { weft.Sleep(time.Hour) })
		t.Cleanup(func() { th.Interrupt() })
	}
	scope := coro.NewScope("s")
	suspended := func() *coro.Continuation {
		c := coro.New(scope, func() { coro.Yield(scope) })
		c.Run()
		return c
	}
	sleeper("earlier")
	if got := verdict(t, testkit.Patience, func() {
		weft.Go(func() { weft.Sleep(5 * time.Millisecond) })
		suspended().Close()
	}); got != "" {
		t.Errorf("a tidy test failed: %s", got)
	}
	if got := verdict(t, time.Millisecond, func() { sleeper("leaked") }); !strings.Contains(got, `"leaked"`) || strings.Contains(got, "earlier") {
		t.Errorf("a leaked thread gave: %s", got)
	}
	if got := verdict(t, time.Millisecond, func() { suspended() }); !strings.Contains(got, "dropped 1 ") {
		t.Errorf("a dropped continuation gave: %s", got)
	}
}
