package stack

import (
	"sync"
	"unsafe"
)

// A tally counts what has moved through one host. Whoever owns the host writes it,
// with no atomic operation, so a reading may lag.
type tally struct {
	freezes, thaws int64
	threads, bytes int64 // of threads: those frozen here, less those thawed here
}

// retired is the sum over the hosts that are gone.
var retired struct {
	sync.Mutex
	tally
}

// froze counts s, which has just been given its image.
func (t *tally) froze(s *Stack) {
	t.freezes++
	t.weigh(s, 1)
}

// thawed counts s, which still has its image.
func (t *tally) thawed(s *Stack) {
	t.thaws++
	t.weigh(s, -1)
}

func (t *tally) weigh(s *Stack, sign int64) {
	if s.kind.Thread { // a frozen continuation may be collected unseen
		t.threads += sign
		t.bytes += sign * s.frozenBytes()
	}
}

func (s *Stack) frozenBytes() int64 {
	return int64(s.image.words()*word + uintptr(s.image.roots)*unsafe.Sizeof(s.roots))
}

func (t *tally) add(other tally) {
	t.freezes += other.freezes
	t.thaws += other.thaws
	t.threads += other.threads
	t.bytes += other.bytes
}

// retire keeps the counts of a host that is going.
func (t *tally) retire() {
	retired.Lock()
	defer retired.Unlock()
	retired.add(*t)
	*t = tally{}
}
