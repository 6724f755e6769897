package diag

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/weft/weft/internal/chain"
	"github.com/weft/weft/internal/thread"
)

// A Watcher says what [Watch] is to look for. Each callback is optional, is called on
// a goroutine of Watch's, and is called once for each finding.
type Watcher struct {
	OnDeadlock func(Chain)
	// OnStall is given a chain in which a thread has waited for a lock for StallAfter,
	// and which does not end in a deadlock. It is called again only for another holder.
	OnStall func(Chain)
	// OnLeak is given what has kept growing over the last 8 to 32 samples. The heap's
	// figures are those of the last collection: Watch does not start any.
	OnLeak func(Leak)

	StallAfter time.Duration // the default is 10 s
	Every      time.Duration // between looks at the chains; the default is 1 s
	LeaksEvery time.Duration // between samples for OnLeak; the default is 2 min
}

// watchDuty limits the share of one processor that looking at chains may take.
const watchDuty = 200

// Watch watches this program until stop is called, which a callback may do. stop does
// not wait for a callback that is under way. With very many threads Watch looks less
// often than it is asked to.
func Watch(w Watcher) (stop func()) {
	if w.OnDeadlock == nil && w.OnStall == nil && w.OnLeak == nil {
		panic("diag: Watch needs a callback")
	}
	if w.StallAfter < 0 || w.Every < 0 || w.LeaksEvery < 0 {
		panic("diag: a Watcher's durations must not be negative")
	}
	w.StallAfter = cmp.Or(w.StallAfter, 10*time.Second)
	quit := make(chan struct{})
	w.OnDeadlock, w.OnStall, w.OnLeak = until(quit, w.OnDeadlock), until(quit, w.OnStall), until(quit, w.OnLeak)
	repeat := func(period time.Duration, look func() (took time.Duration)) {
		for rest := period; ; rest = max(period, watchDuty*look()) {
			select {
			case <-time.After(rest):
			case <-quit:
				return
			}
		}
	}
	if w.OnDeadlock != nil || w.OnStall != nil {
		go repeat(cmp.Or(w.Every, time.Second), (&chainWatch{Watcher: w}).look)
	}
	if w.OnLeak != nil {
		go repeat(cmp.Or(w.LeaksEvery, 2*time.Minute), (&leakWatch{Watcher: w, reported: map[string]bool{}}).look)
	}
	return sync.OnceFunc(func() { close(quit) })
}

// until silences a callback once quit is closed, since one look may have many findings.
func until[T any](quit <-chan struct{}, callback func(T)) func(T) {
	if callback == nil {
		return nil
	}
	return func(found T) {
		select {
		case <-quit:
		default:
			callback(found)
		}
	}
}

type chainWatch struct {
	Watcher
	// reported has the threads at the root of the last look's findings.
	reported map[finding]bool
}

type finding struct {
	deadlock bool
	root     uint64 // the head of a stalled chain, or the least ID in a deadlock
}

func (w *chainWatch) look() (took time.Duration) {
	began := time.Now()
	thread.Tick()
	found := w.findings(chain.Find(thread.Everyone()))
	took = time.Since(began)

	var d *Dump
	for f, waiter := range found {
		if w.reported[f] {
			continue
		}
		if d == nil {
			d = SnapshotWith(DumpOptions{ChainsOnly: true})
		}
		i := slices.IndexFunc(d.Chains, func(c Chain) bool {
			waiters := c.Threads[:len(c.Resources)]
			return (c.Kind == Deadlocked) == f.deadlock && slices.Contains(waiters, d.Thread(waiter))
		})
		switch {
		case i < 0: // it has cleared
			delete(found, f)
		case f.deadlock && w.OnDeadlock != nil:
			w.OnDeadlock(d.Chains[i])
		case !f.deadlock && w.OnStall != nil:
			w.OnStall(d.Chains[i])
		}
	}
	w.reported = map[finding]bool{}
	for f := range found {
		w.reported[f] = true
	}
	return took
}

// findings returns each with the ID of a thread that waits in it.
func (w *chainWatch) findings(chains []chain.Chain) map[finding]uint64 {
	found, now := map[finding]uint64{}, thread.GoClock{}.Nanotime()
	waitsFor, inDeadlock := map[*thread.Thread]*thread.Thread{}, map[*thread.Thread]bool{}
	for _, c := range chains {
		least := c.Links[0].Thread.ID()
		for i, l := range c.Links {
			if c.Kind == Deadlocked {
				inDeadlock[l.Thread], least = true, min(least, l.Thread.ID())
			} else if l.Resource != nil {
				waitsFor[l.Thread] = c.Links[i+1].Thread
			}
		}
		if c.Kind == Deadlocked {
			found[finding{true, least}] = least
		}
	}
	for _, c := range chains {
		stalled := slices.IndexFunc(c.Links, func(l chain.Link) bool {
			_, isLock := l.Resource.(thread.Lock)
			return isLock && l.Thread.Glimpse(now).Waited >= w.StallAfter
		})
		if stalled < 0 {
			continue
		}
		head := c.Links[len(c.Links)-1].Thread
		for waitsFor[head] != nil {
			head = waitsFor[head]
		}
		if head.State(); !inDeadlock[head] { // State orders the read of its ID
			found[finding{false, head.ID()}] = c.Links[stalled].Thread.ID()
		}
	}
	return found
}

type leakWatch struct {
	Watcher
	growth   growth
	reported map[string]bool
}

func (w *leakWatch) look() (took time.Duration) {
	began := time.Now()
	w.growth.sample()
	took = time.Since(began)
	key := func(l Leak) string { return fmt.Sprint(l.Kind, l.Site) }
	// A dump is taken, for the stacks, only when there is something new.
	if slices.ContainsFunc(w.growth.leaks(new(Dump)), func(l Leak) bool { return !w.reported[key(l)] }) {
		for _, l := range w.growth.leaks(Snapshot()) {
			if !w.reported[key(l)] {
				w.reported[key(l)] = true
				w.OnLeak(l)
			}
		}
	}
	return took
}
