//go:build unix

package park

import (
	"container/list"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/weft/weft/internal/shard"
	"github.com/weft/weft/internal/thread"
)

// A Direction is one side of a descriptor.
type Direction uint8

// The directions.
const (
	Reading Direction = iota
	Writing
)

// A Class says what sort of thing a descriptor is.
type Class uint8

// The classes.
const (
	// TCP is a connection that a short read leaves empty. The next read then waits
	// first, which saves the system call that would give EAGAIN.
	TCP    Class = iota
	Stream       // any other connection
	Port         // a listening or datagram socket
	File         // anything else
)

// An FD is a non-blocking descriptor that threads wait on. Each side has one
// operation at a time, and others queue:
//
//	Begin; while the system call gives EAGAIN, Await; End
//
// From Begin to End the descriptor stays open, except during Await.
type FD struct {
	mu        shard.Mutex // guards all but fd and class
	fd        int32
	users     int32 // operations that may be in a system call
	class     Class
	closed    bool
	irregular bool // it has had a hang-up, an error or urgent data, and gets no short cuts
	sides     [2]side
	rare      *fdExtras
	registration
}

type side struct {
	owner    *thread.Thread // between Begin and End
	timer    *thread.Timer  // of the owner's wait
	deadline int64
	using    bool // the owner counts in users
	waiting  bool // the owner wants a Wakeup
	ready    bool // there has been an event since the owner's last system call
	drained  bool // that call left nothing for another to do
}

// fdExtras is what most descriptors never need.
type fdExtras struct {
	queues   [2]list.List // of the threads that wait to own a side
	closer   *thread.Thread
	file     *os.File // has the descriptor in Go's poller, and owns it
	watching [2]bool  // a goroutine waits there
}

func (d *FD) extras() *fdExtras {
	if d.rare == nil {
		d.rare = new(fdExtras)
	}
	return d.rare
}

// Init makes d, which must be on the heap, the owner of fd. If it fails it closes fd.
func (d *FD) Init(fd int, class Class) error {
	d.fd, d.class = int32(fd), class
	err := d.enrol()
	if err != nil {
		syscall.Close(fd)
	}
	return err
}

// Sysfd returns the descriptor's number.
func (d *FD) Sysfd() int { return int(d.fd) }

// blockers are shared, by class and direction, so that dumps group idle connections.
var blockers = [...][2]thread.Blocker{
	TCP:    {{Resource: device("TCP read")}, {Resource: device("TCP write")}},
	Stream: {{Resource: device("socket read")}, {Resource: device("socket write")}},
	Port:   {{Resource: device("socket accept or receive")}, {Resource: device("socket send")}},
	File:   {{Resource: device("descriptor read")}, {Resource: device("descriptor write")}},
}

// A device is a resource that no thread holds.
type device string

func (device) Holder() *thread.Thread { return nil }
func (d device) String() string       { return string(d) }

// waitOn returns the terms of a wait on a side. The caller holds mu.
func (d *FD) waitOn(dir Direction) Wait {
	return Wait{Deadline: d.sides[dir].deadline, Interruptible: true, Blocker: &blockers[d.class][dir]}
}

func (d *FD) errClosed() error {
	if d.class == File {
		return os.ErrClosed
	}
	return net.ErrClosed
}

// refusal returns why an operation on s cannot go on, or nil. The caller holds mu.
func (d *FD) refusal(s *side) error {
	if d.closed {
		return d.errClosed()
	}
	if s.deadline != 0 && (thread.GoClock{}).Nanotime() >= s.deadline {
		return os.ErrDeadlineExceeded
	}
	return nil
}

// Begin starts an operation. Unless it fails, End must follow. It reports whether
// a system call would most likely give EAGAIN, so that Await can come first.
func (d *FD) Begin(dir Direction) (drained bool, err error) {
	t, s := thread.Current(), &d.sides[dir]
	d.mu.Lock()
	if s.owner != nil {
		err = d.queueFor(t, dir)
	} else if err = d.refusal(s); err == nil {
		s.owner = t
	}
	if err == nil {
		drained = s.drained && !s.ready && !d.irregular
		s.using, s.ready, s.drained = true, false, drained
		d.users++
	}
	d.mu.Unlock()
	return drained, err
}

// queueFor waits until the side is free, and takes it for the caller, t. It is
// called, and returns, with mu held.
func (d *FD) queueFor(t *thread.Thread, dir Direction) (err error) {
	s, queue := &d.sides[dir], &d.extras().queues[dir]
	place := queue.PushBack(t)
	for err == nil {
		if err = d.refusal(s); err != nil || s.owner == nil {
			break
		}
		w := d.waitOn(dir)
		d.mu.Unlock()
		if t.TakeInterrupt() {
			err = ErrInterrupted
		} else {
			a := w.arm(t)
			t.Await(a.signals)
			a.disarm(t)
		}
		d.mu.Lock()
	}
	queue.Remove(place)
	if err == nil {
		s.owner = t
	} else if next := d.nextInQueue(dir); next != nil && s.owner == nil {
		d.mu.Unlock()
		next.Signal(thread.Wakeup) // t may have had the wake-up that was due to it
		d.mu.Lock()
	}
	return err
}

func (d *FD) nextInQueue(dir Direction) *thread.Thread {
	if d.rare == nil || d.rare.queues[dir].Len() == 0 {
		return nil
	}
	return d.rare.queues[dir].Front().Value.(*thread.Thread)
}

// End ends an operation. drained says that its last system call emptied the socket.
func (d *FD) End(dir Direction, drained bool) {
	s := &d.sides[dir]
	var closer *thread.Thread
	d.mu.Lock()
	if s.using {
		closer = d.dropUser()
	}
	s.owner, s.using, s.drained = nil, false, drained
	next := d.nextInQueue(dir)
	d.mu.Unlock()
	wake(closer, next)
}

// dropUser returns the thread that is now free to close the descriptor, if any.
func (d *FD) dropUser() *thread.Thread {
	if d.users--; d.closed && d.users == 0 {
		return d.rare.closer
	}
	return nil
}

func wake(threads ...*thread.Thread) {
	for _, t := range threads {
		if t != nil {
			t.Signal(thread.Wakeup)
		}
	}
}

// Await waits until the side may be ready. It fails if d is closed, the deadline
// passes or the caller is interrupted. The operation must still be ended.
func (d *FD) Await(dir Direction) error {
	for {
		signals, err := d.prepareWait(dir)
		if signals == 0 {
			return err
		}
		d.sides[dir].owner.Await(signals)
	}
}

// prepareWait clears up after the owner's last wait, and returns the signals of its
// next, or 0 if Await is over.
func (d *FD) prepareWait(dir Direction) (signals thread.Wait, err error) {
	s := &d.sides[dir]
	t := s.owner
	armed{timer: s.timer}.disarm(t)
	s.timer = nil
	var place *Poller
	if s.using { // else it has been woken, and is most likely ready
		place = waitingPlace(t)
	}
	d.mu.Lock()
	if err = d.refusal(s); err == nil && !s.ready {
		if t.TakeInterrupt() {
			err = ErrInterrupted
		} else if s.using {
			err = d.watch(place, dir)
		}
	}
	if err != nil || s.ready {
		if !s.using && !d.closed {
			s.using = true
			d.users++
		}
		s.waiting, s.ready = false, false
		d.mu.Unlock()
		return 0, err
	}
	if s.using {
		s.using = false
		d.users--
	}
	s.waiting = true
	w := d.waitOn(dir)
	d.mu.Unlock()
	a := w.arm(t)
	s.timer = a.timer
	return a.signals, nil
}

// notifyIf notes an event, and returns the thread to wake, if any.
func (s *side) notifyIf(happened bool) *thread.Thread {
	if !happened {
		return nil
	}
	if s.ready = true; !s.waiting {
		return nil
	}
	s.waiting = false
	return s.owner
}

// appendWaiters appends all who wait on a side. The caller holds mu.
func (d *FD) appendWaiters(threads []*thread.Thread, dir Direction) []*thread.Thread {
	if s := &d.sides[dir]; s.waiting {
		threads = append(threads, s.owner)
	}
	if d.rare != nil {
		for e := d.rare.queues[dir].Front(); e != nil; e = e.Next() {
			threads = append(threads, e.Value.(*thread.Thread))
		}
	}
	return threads
}

// SetDeadline sets when operations on those sides fail, including any in progress.
// The zero time means never.
func (d *FD) SetDeadline(when time.Time, dirs ...Direction) error {
	var deadline int64
	if !when.IsZero() {
		deadline = thread.After(thread.GoClock{}, time.Until(when))
	}
	waiters := make([]*thread.Thread, 0, 2)
	d.mu.Lock()
	if d.closed {
		d.mu.Unlock()
		return d.errClosed()
	}
	for _, dir := range dirs {
		s := &d.sides[dir]
		// One that is put off is noticed when the old one comes.
		if deadline != 0 && (s.deadline == 0 || deadline < s.deadline) {
			waiters = d.appendWaiters(waiters, dir)
		}
		s.deadline = deadline
	}
	d.mu.Unlock()
	wake(waiters...)
	return nil
}

// Control calls fn with the descriptor, which stays open meanwhile.
func (d *FD) Control(fn func(fd uintptr)) error {
	d.mu.Lock()
	if d.closed {
		d.mu.Unlock()
		return d.errClosed()
	}
	d.users++
	d.mu.Unlock()
	defer func() {
		d.mu.Lock()
		closer := d.dropUser()
		d.mu.Unlock()
		wake(closer)
	}()
	fn(uintptr(d.fd))
	return nil
}

func (d *FD) unused() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.users == 0
}

// Close fails all waits, and closes the descriptor once no system call is using it.
func (d *FD) Close() error {
	d.mu.Lock()
	if d.closed {
		d.mu.Unlock()
		return d.errClosed()
	}
	d.closed = true
	waiters := d.appendWaiters(d.appendWaiters(make([]*thread.Thread, 0, 2), Reading), Writing)
	used := d.users > 0
	if used {
		d.extras().closer = thread.Current()
	}
	rare := d.rare
	d.mu.Unlock()
	wake(waiters...)
	if used {
		new(Wait).Until(rare.closer, d.unused)
	}
	d.withdraw()
	if rare != nil && rare.file != nil {
		return rare.file.Close()
	}
	return os.NewSyscallError("close", syscall.Close(int(d.fd)))
}
