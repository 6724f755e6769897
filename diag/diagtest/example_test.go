package diagtest_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/diag/diagtest"
)

func ExampleNoLeaksWithin() {
	t := new(printingT) // in a test, its *testing.T
	diagtest.NoLeaksWithin(t, 10*time.Millisecond)
	poller := weft.Go(func() { weft.Sleep(time.Hour) })

	t.end() // the test returns, and has not stopped the poller
	poller.Interrupt()
	poller.Join()
	// Output: the test leaked threads:
}

// A printingT prints the first line of each failure. The rest is a dump of the threads.
type printingT struct {
	testing.TB
	end func()
}

func (*printingT) Helper()             {}
func (t *printingT) Cleanup(fn func()) { t.end = fn }

func (*printingT) Errorf(format string, args ...any) {
	first, _, _ := strings.Cut(fmt.Sprintf(format, args...), "\n")
	fmt.Println(first)
}
