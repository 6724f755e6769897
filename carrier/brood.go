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

// admit queues t, which the running thread has started or woken.
func (l *lane) admit(t *thread.Thread) {
	if b := &l.brood; b.open && !t.Stack().Started() {
		if len(b.threads) < largestBrood {
			b.threads = append(b.threads, t)
			return
		}
		l.disperseBrood()
	}
	l.push(t)
}

// pop returns the thread to run next, or nil.
func (l *lane) pop() (t *thread.Thread) {
	if l.pacer.thread != nil && l.pacer.due() {
		return l.pacer.take()
	}
	b := &l.brood
	if last := len(b.threads) - 1; last >= 0 {
		t, b.threads[last], b.threads = b.threads[last], nil, b.threads[:last]
		return t
	}
	if t = l.queue.pop(); t == nil {
		return l.pacer.take()
	}
	b.open = l.queue.tail-l.queue.cleared > crowdedQueue
	return t
}

// waiting samples how many threads pop has to give.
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
