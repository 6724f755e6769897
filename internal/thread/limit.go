package thread

import (
	"fmt"

	"github.com/weft/weft/internal/goruntime"
	"github.com/weft/weft/stack"
)

// A stack limit is enforced twice. On a mapped stack Go's own prologue check is
// moved up to it, which stops a runaway recursion at once; but Go's scheduler moves
// that back. So on every engine the depth is also checked at each suspension.

// MinStackLimit leaves room for weft's own frames.
const MinStackLimit = 16 << 10

// SetStackLimit limits the stack of the unstarted t to size bytes.
func (t *Thread) SetStackLimit(size uintptr) {
	t.Extras().StackLimit = size
	t.status |= limited
	t.stack.RequireMapping()
}

func (t *Thread) imposeLimit() {
	if t.load()&limited != 0 {
		t.setGuard(t.Extras().StackLimit)
	}
}

func (t *Thread) liftLimit() {
	if t.load()&limited != 0 {
		t.setGuard(0)
	}
}

func (t *Thread) setGuard(size uintptr) {
	if h := stack.Here(); h.Mapped() && h.Thread == &t.stack {
		goruntime.LimitStack(size)
	}
}

func (t *Thread) suspendLimited(w Wait) {
	t.liftLimit()
	if used, limit := goruntime.StackUsed(), t.Extras().StackLimit; used > limit {
		panic(fmt.Sprintf("weft: stack overflow: %v uses %d bytes, and its limit is %d", t, used, limit))
	}
	t.Home().Driver.Suspend(t, w)
	t.imposeLimit()
}
