//go:build unix

package park

import (
	"os"
	"time"

	"github.com/weft/weft/internal/thread"
)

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
