package wsync

import (
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/weft/weft/internal/goruntime"
	"github.com/weft/weft/internal/shard"
	"github.com/weft/weft/internal/thread"
	"github.com/weft/weft/internal/waitq"
	"github.com/weft/weft/stack"
)

// Only a goroutine can wait on a Go channel, and one for each Select would cost more
// than its thread. So a relay, which is one goroutine, waits for many. What it does
// to a Go channel cannot be undone: nothing else may end a Select until that has
// been withdrawn from its relay.

// relaySize is how many Selects share a relay. Each that comes or goes costs time in
// proportion.
const relaySize = 32

// mostNativeCases keeps a full relay within what reflect.Select takes.
const mostNativeCases = 2000

// A nativeWait is the Go channels of one Select.
type nativeWait struct {
	relay   *relay
	thread  *thread.Thread
	cases   []reflect.SelectCase
	indexes []int // of each of those among the Select's

	// These are under the relay's guard.
	selected   bool           // the relay's goroutine may be waiting on it
	withdrawer *thread.Thread // waits for over

	over     atomic.Bool // it has left the relay, and the rest is fixed
	fired    int         // the case that was done, or -1
	received reflect.Value
	ok       bool
}

// A relay's goroutine runs for as long as it has waits.
type relay struct {
	shard *shard.Shard[[]*relay] // its guard; and the relays there that have room
	waits []*nativeWait
	poke  chan struct{}
}

var relays shard.Set[[]*relay]

func startNativeWait(me *thread.Thread, cases []Case) *nativeWait {
	if sim := me.Home().Simulator(); sim != nil {
		sim.Escaped("wsync.Select waits on a Go channel")
		return nil // the run is over
	}
	n := &nativeWait{thread: me, fired: -1}
	for i, c := range cases {
		if c.kind == nativeCase {
			n.cases, n.indexes = append(n.cases, c.on.(nativeOperation).reflected(c.value)), append(n.indexes, i)
		}
	}
	if len(n.cases) > mostNativeCases {
		panic("wsync: a Select may wait on at most 2000 Go channels")
	}
	var s *shard.Shard[[]*relay]
	shared := stack.Here().CanHost()
	if shared {
		s = relays.Lock()
	} else { // the thread is a goroutine anyway, and may be in a synctest bubble
		s = new(shard.Shard[[]*relay])
		s.Lock()
	}
	i := slices.IndexFunc(s.Value, func(r *relay) bool { return !slices.ContainsFunc(r.waits, n.opposes) })
	fresh := i < 0
	if fresh {
		i, s.Value = len(s.Value), append(s.Value, &relay{shard: s, poke: make(chan struct{}, 1)})
	}
	r := s.Value[i]
	if n.relay, r.waits = r, append(r.waits, n); len(r.waits) == relaySize {
		s.Value = slices.Delete(s.Value, i, i+1)
	}
	s.Unlock()
	switch {
	case !fresh:
		r.nudge()
	case shared:
		goruntime.Unattached(func() { go r.run() })
	default:
		go r.run()
	}
	return n
}

// opposes reports whether n and other could exchange a value, which they cannot in
// one reflect.Select.
func (n *nativeWait) opposes(other *nativeWait) bool {
	for _, a := range n.cases {
		for _, b := range other.cases {
			if a.Dir != b.Dir && a.Chan.UnsafePointer() == b.Chan.UnsafePointer() {
				return true
			}
		}
	}
	return false
}

func (r *relay) nudge() {
	select {
	case r.poke <- struct{}{}:
	default:
	}
}

// withdraw waits until n has left its relay, and reports whether one of its cases
// was done. One thread at a time may call it.
func (n *nativeWait) withdraw() bool {
	if n.over.Load() {
		return n.fired >= 0
	}
	me, r := thread.Current(), n.relay
	r.shard.Lock()
	if n.selected {
		n.withdrawer = me
	} else if !n.over.Load() {
		r.remove(n)
	}
	r.shard.Unlock()
	if !n.over.Load() {
		r.nudge()
		waitq.Forever.Until(me, n.over.Load)
	}
	return n.fired >= 0
}

// result returns what Select does, for the case that was done.
func (n *nativeWait) result(cases []Case) (int, error) {
	i := n.indexes[n.fired]
	return i, cases[i].on.(nativeOperation).complete(cases[i].value, n.received, n.ok)
}

// remove is called under the guard.
func (r *relay) remove(n *nativeWait) {
	if len(r.waits) == relaySize {
		r.shard.Value = append(r.shard.Value, r)
	}
	r.waits = slices.DeleteFunc(r.waits, func(other *nativeWait) bool { return other == n })
	n.selected = false
	n.over.Store(true)
}

func (r *relay) run() {
	var waits []*nativeWait
	var cases []reflect.SelectCase
	for failed := false; ; {
		if waits = r.review(waits, failed); len(waits) == 0 {
			return
		}
		clear(cases)
		cases = append(cases[:0], reflect.SelectCase{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(r.poke)})
		for _, n := range waits {
			cases = append(cases, n.cases...)
		}
		failed = !selectAmong(cases, waits)
	}
}

// selectAmong waits for a poke or one case of waits. It reports false if some send
// is on a closed channel.
func selectAmong(cases []reflect.SelectCase, waits []*nativeWait) (survived bool) {
	defer func() { recover() }()
	i, received, ok := reflect.Select(cases)
	i-- // for the poke
	for _, n := range waits {
		if 0 <= i && i < len(n.cases) {
			n.fired, n.received, n.ok = i, received, ok
		}
		i -= len(n.cases)
	}
	return true
}

// review lets go of those of the last waits that are done or withdrawn, or of all,
// and returns the ones to select among next. If there are none r is retired.
func (r *relay) review(last []*nativeWait, all bool) []*nativeWait {
	var toWake []*thread.Thread
	r.shard.Lock()
	for _, n := range last {
		if all || n.fired >= 0 || n.withdrawer != nil {
			r.remove(n)
			toWake = append(toWake, n.withdrawer, n.thread)
		}
	}
	clear(last)
	next := append(last[:0], r.waits...)
	for _, n := range next {
		n.selected = true
	}
	if len(next) == 0 {
		r.shard.Value = slices.DeleteFunc(r.shard.Value, func(other *relay) bool { return other == r })
	}
	r.shard.Unlock()
	for _, t := range toWake {
		if t == nil {
			continue
		}
		if t.Home().Inherited {
			go t.Signal(thread.Wakeup) // its scheduler may run it inline, and it may need r
		} else {
			t.Signal(thread.Wakeup)
		}
	}
	return next
}
