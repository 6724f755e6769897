package carrier

import "github.com/weft/weft/internal/thread"

// In strict FIFO order a tree of threads unfolds breadth first, so that all its
// leaves exist at once. So a thread that is mounted from a crowded queue shares its
// place with the threads that it starts, its brood, and theirs: they run next,
// newest first, until the carrier's turn ends. To the rest of the queue that looks
// like one thread that computes for a turn.

const (
	crowdedQueue = 1024
	largestBrood = 256
)

type brood struct {
	threads []*thread.Thread
	open    bool // the running thread may add to it
}

// adopt adds t to the open brood, if it is new and there is room.
func (l *lane) adopt(t *thread.Thread) bool {
	b := &l.brood
	if t.Stack().Started() {
		return false
	}
	if len(b.threads) == largestBrood {
		l.disperseBrood()
		return false
	}
	b.threads = append(b.threads, t)
	return true
}

// popAside returns the pacer or the brood's newest, if it is their turn.
func (l *lane) popAside() (t *thread.Thread) {
	b := &l.brood
	last := len(b.threads) - 1
	if l.pacer.thread != nil && l.pacer.due() {
		return l.pacer.take()
	}
	if last >= 0 {
		t, b.threads[last], b.threads = b.threads[last], nil, b.threads[:last]
	}
	return t
}

// waiting samples how many threads are ready on l.
func (l *lane) waiting() int {
	n := int(l.queue.size()) + len(l.brood.threads)
	if l.pacer.thread != nil {
		n++
	}
	return n
}

// disperseBrood sends the brood to the back of the queue, oldest first.
func (l *lane) disperseBrood() {
	b := &l.brood
	for _, t := range b.threads {
		l.queue.push(t)
	}
	clear(b.threads)
	b.threads, b.open = b.threads[:0], false
}
