package park

import (
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weft/weft/internal/goruntime"
	"github.com/weft/weft/internal/shard"
)

// A Poller wakes the threads whose I/O is ready. It always has one owner, who polls
// it or waits in it: a lane, or else a goroutine, its caretaker. So it outlives
// lanes, and is never closed.
type Poller struct {
	epoll      *epoll
	ring       *ringPoller // or nil; it is in the epoll set
	collecting shard.Mutex

	state atomic.Uint32

	// The owner sleeps in Go's poller, on the porch: an epoll set that watches the
	// main one, but only during that sleep. Were the main one itself in Go's poller,
	// each event would wake an idle OS thread for nothing.
	porch     *os.File
	porchFD   int
	porchConn syscall.RawConn
	porchOpen bool
	peek      func(uintptr) bool

	dismissed atomic.Bool // tells the caretaker to leave
	vacated   chan struct{}
}

// The values of Poller.state.
const (
	awake = iota
	lingering
	sleeping
	roused // the next wait is to return at once
)

func newPoller(withRing bool) (*Poller, error) {
	set, err := newEpoll()
	if err != nil {
		return nil, err
	}
	p := &Poller{epoll: set, vacated: make(chan struct{}, 1)}
	if err := p.buildPorch(); err != nil {
		set.close()
		return nil, err
	}
	if withRing {
		// A ring can be refused for lack of locked memory. Then epoll serves alone.
		p.ring, _ = newRingPoller(set)
	}
	return p, nil
}

func (p *Poller) buildPorch() (err error) {
	if p.porchFD, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return os.NewSyscallError("epoll_create1", err)
	}
	unix.SetNonblock(p.porchFD, true) // or else NewFile keeps it from Go's poller
	p.porch, p.peek = os.NewFile(uintptr(p.porchFD), "weft poller"), p.peekAtPorch
	p.porchConn, _ = p.porch.SyscallConn()
	if err = p.porch.SetReadDeadline(time.Time{}); err == nil { // fails if Go's poller refused it
		err = epollControl(p.porchFD, unix.EPOLL_CTL_ADD, p.epoll.fd, 0, 0)
	}
	if err != nil {
		p.porch.Close()
	}
	return err
}

// Poll gives w the threads that can go on, without waiting. Anyone may call it.
func (p *Poller) Poll(w Waker) {
	if p.collecting.TryLock() {
		p.collectAndUnlock(false, w)
	}
}

func (p *Poller) collectAndUnlock(wait bool, w Waker) {
	if p.ring != nil && p.ring.collect(w) {
		wait = false
	}
	p.epoll.collect(wait, w)
	if p.ring != nil && wait {
		p.ring.collect(w)
	}
	p.collecting.Unlock()
}

// attend says whether the owner is going to poll of its own accord.
func (p *Poller) attend(attended bool) {
	if p.ring != nil {
		p.ring.attend(attended)
	}
}

// Linger is Poll that waits for at most d, in the kernel. That is the cheapest way
// to wait, but the caller keeps its processor. It reports whether it was ready to wait
// for all of d, which must be positive.
func (p *Poller) Linger(d time.Duration, w Waker) (patient bool) {
	if p.state.CompareAndSwap(awake, lingering) {
		p.attend(false)
		p.collecting.Lock()
		patient = p.epoll.setAlarm(d)
		p.collectAndUnlock(true, w)
		p.attend(true)
	}
	p.waken()
	return patient
}

// Sleep is Poll that waits in Go's poller, with no processor or OS thread. It may
// return early.
func (p *Poller) Sleep(w Waker) {
	if !p.state.CompareAndSwap(awake, sleeping) {
		p.waken()
		return
	}
	p.attend(false)
	p.sleepOnPorch()
	p.attend(true)
	p.waken()
	p.collecting.Lock()
	p.collectAndUnlock(false, w)
}

// waken may overwrite a Rouse, so it fences the owner's next look for the reason.
func (p *Poller) waken() { p.state.Swap(awake) }

func (p *Poller) sleepOnPorch() {
	if p.porchConn.Read(p.peek) != nil {
		p.porch.SetReadDeadline(time.Time{})
		if p.porchOpen {
			p.setPorch(0)
		}
	}
	p.porchOpen = false
}

// peekAtPorch reports whether there are events, which also shuts the porch.
func (p *Poller) peekAtPorch(uintptr) bool {
	if !p.porchOpen {
		p.porchOpen = true
		p.setPorch(unix.EPOLLIN | unix.EPOLLONESHOT)
	}
	var event [1]unix.EpollEvent
	return epollWait(p.porchFD, event[:], false) > 0
}

func (p *Poller) setPorch(events uint32) {
	mustControl(epollControl(p.porchFD, unix.EPOLL_CTL_MOD, p.epoll.fd, events, 0))
}

// Rouse ends the owner's Linger or Sleep, or else its next. It does not block.
func (p *Poller) Rouse() {
	switch p.state.Swap(roused) {
	case lingering:
		p.epoll.ringBell()
	case sleeping:
		p.porch.SetReadDeadline(time.Unix(1, 0))
	}
}

// spare holds the pollers that lanes have released.
var spare struct {
	shard.Mutex
	pollers []*Poller
}

// AcquirePoller makes the caller the owner of a poller. It returns nil if the
// process is out of descriptors.
func AcquirePoller() *Poller {
	spare.Lock()
	last := len(spare.pollers) - 1
	if last < 0 {
		spare.Unlock()
		p, _ := newPoller(PollerKind() == kindRing)
		return p
	}
	p := spare.pollers[last]
	spare.pollers = spare.pollers[:last]
	spare.Unlock()
	p.dismissed.Store(true)
	p.Rouse()
	<-p.vacated
	return p
}

// Release leaves p, and whoever still waits on it, to a caretaker.
func (p *Poller) Release() {
	p.hireCaretaker()
	spare.Lock()
	spare.pollers = append(spare.pollers, p)
	spare.Unlock()
}

func (p *Poller) hireCaretaker() {
	p.dismissed.Store(false)
	goruntime.Unattached(func() { go p.takeCare() })
}

func (p *Poller) takeCare() {
	for !p.dismissed.Load() {
		p.Sleep(Signaller{})
	}
	p.vacated <- struct{}{}
}

// common is the poller of those who wait on no carrier. It has no ring, since a
// ring's requests depend on the OS thread that submits them.
var common struct {
	atomic.Pointer[Poller]
	making sync.Mutex
}

func makeCommonPoller() error {
	if common.Load() != nil {
		return nil
	}
	common.making.Lock()
	defer common.making.Unlock()
	if common.Load() != nil {
		return nil
	}
	p, err := newPoller(false)
	if err == nil {
		p.hireCaretaker()
		common.Store(p)
	}
	return err
}
