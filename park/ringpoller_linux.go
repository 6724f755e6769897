package park

import (
	"runtime"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/weft/weft/internal/shard"
)

const (
	ringSubmissions = 256
	ringCompletions = 4096

	// mostPolls bounds a ring's polls. To remove one the kernel searches a hash table
	// of at most 256 chains, which would be slow with a million.
	mostPolls = 2048
)

// A ringPoller waits through io_uring. Requests are queued as threads park,
// and submitted together at the lane's next poll.
//
// Sockets are polled, not read, through the ring: the kernel then holds no buffer of
// an idle connection, and a wait that gives up loses nothing. Each poll is for one
// event, because the kernel completes a request on the OS thread that submitted it,
// and lanes change OS threads.
type ringPoller struct {
	ring
	polls atomic.Int32

	mu         shard.Mutex // guards push and what follows
	unattended bool        // whoever pushes must submit
	transfers  []*transfer // in flight, by the index in their tokens
	vacant     []uint32
}

func newRingPoller(set *epoll) (*ringPoller, error) {
	r := new(ringPoller)
	if err := r.open(ringSubmissions, ringCompletions); err != nil {
		return nil, err
	}
	// Level-triggered: the set is ready for as long as the ring has completions.
	if err := epollControl(set.fd, unix.EPOLL_CTL_ADD, r.fd, unix.EPOLLIN, ignoredToken); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (r *ringPoller) attend(attended bool) {
	r.mu.Lock()
	r.unattended = !attended
	r.mu.Unlock()
	if !attended {
		r.flush()
	}
}

// submit queues s, and reports false if the ring is full.
func (r *ringPoller) submit(s *submission) bool {
	r.mu.Lock()
	ok, unattended := r.push(s), r.unattended
	r.mu.Unlock()
	if unattended {
		r.flush()
	}
	return ok
}

// flush returns once the kernel has taken all that was queued before the call. It
// refuses only while it is short of memory.
func (r *ringPoller) flush() {
	for tail := r.sqTail.Load(); int32(tail-r.sqHead.Load()) > 0; {
		switch errno := r.enter(); errno {
		case 0:
		case unix.EAGAIN, unix.ENOMEM, unix.EBUSY, unix.EINTR:
			runtime.Gosched()
		default:
			panic("weft: io_uring_enter: " + errno.Error())
		}
	}
}

// poll asks for one report that d is ready, and reports false if the ring is full.
func (r *ringPoller) poll(d *FD, dir Direction) bool {
	if r.polls.Load() >= mostPolls ||
		!r.submit(&submission{opcode: opPollAdd, fd: d.fd, opFlags: uint32(dir.events()), token: d.token(dir)}) {
		return false
	}
	r.polls.Add(1)
	return true
}

// cancel withdraws a poll, which would keep d's file open. After it no queued
// request names d's number.
func (r *ringPoller) cancel(d *FD, dir Direction) {
	for !r.submit(&submission{opcode: opCancel, address: uint64(d.token(dir)), token: ignoredToken}) {
		r.flush()
	}
	r.flush()
}

// collect submits what is queued, gives w the threads that can go on, and reports
// whether anything completed.
func (r *ringPoller) collect(w Waker) (completed bool) {
	if r.needsEnter() {
		r.enter()
	}
	for range len(r.completions) {
		c, ok := r.pop()
		if !ok {
			break
		}
		switch completed = true; c.token.kind() {
		case readToken, writeToken:
			r.polled(c, w)
		case transferToken:
			r.transferred(c, w)
		}
	}
	return completed
}

func (r *ringPoller) polled(c completion, w Waker) {
	r.polls.Add(-1)
	d := c.token.lookUp()
	if d == nil {
		return
	}
	dir := Direction(c.token.kind())
	d.mu.Lock()
	d.rings[dir] = nil
	// A ring reports a peer's half close to every poll, so a writer would spin. A poll
	// fails if the OS thread that submitted it ends. Either way epoll takes over.
	d.irregular = d.irregular || c.result < 0 || c.result&unix.POLLRDHUP != 0
	t := d.sides[dir].notifyIf(true)
	d.mu.Unlock()
	if t != nil {
		w.Wake(t)
	}
}
