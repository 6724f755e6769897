package carrier

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weft/weft/internal/goruntime"
)

const (
	monitorPeriod = time.Millisecond
	longestPeriod = 8 * time.Millisecond  // while no round finds a lane active
	reclaimPeriod = 20 * time.Millisecond // while only stranded locks are left to watch
	retireAfter   = time.Second

	// mostStranded bounds the OS threads held by threads that compute on and on.
	mostStranded = 32
)

// stranded counts the carriers that lost their lanes while locked to an OS thread.
var stranded atomic.Int32

// The monitor is the backstop. It runs off a runtime timer: each millisecond while
// any lane is active, and once more to retire them.
type monitor struct {
	timer   *time.Timer
	running sync.Mutex

	// These are guarded by the pool's mu.
	dormant  bool // whoever wakes a lane must reset the timer
	woken    bool // a lane was, since the last round
	stranded []*carrier
	period   time.Duration
}

func (p *Pool) initMonitor() {
	p.monitor.dormant = true
	goruntime.Unattached(func() { p.monitor.timer = time.AfterFunc(time.Hour, p.patrol) })
	p.monitor.timer.Stop()
}

func (p *Pool) patrol() {
	m := &p.monitor
	m.running.Lock()
	defer m.running.Unlock()
	p.followProcessors()
	now := nanotime()
	backlog := p.inbox.size() > 0
	for _, l := range *p.lanes.Load() {
		if c := l.carrier.Load(); l.idleSince.Load() == 0 && now-c.checkedIn.Load() > int64(monitorPeriod) {
			c.credit = 0
			l.summonSentinel()
			l.pollStalled()
			backlog = backlog || l.queue.size() > 0
		}
	}
	if backlog {
		p.wake()
	}
	p.reclaimLocks()
	p.retireIdle(now)
	p.inboxMu.Lock()
	p.inbox.tidy()
	p.inboxMu.Unlock()

	p.mu.Lock()
	defer p.mu.Unlock()
	m.dormant = p.active.Load() == 0 && !m.woken
	m.woken = false
	switch {
	case p.active.Load() > 0:
		m.period = monitorPeriod
		m.timer.Reset(m.period)
	case !m.dormant: // lanes wake for moments, and a round costs as much as their work
		m.period = min(max(2*m.period, monitorPeriod), longestPeriod)
		m.timer.Reset(m.period)
	case len(m.stranded) > 0:
		m.timer.Reset(reclaimPeriod)
	case len(p.idle) > 0:
		m.timer.Reset(retireAfter)
	}
}

// strand notes that the thread that c was carrying still has c's OS thread.
func (p *Pool) strand(c *carrier) {
	stranded.Add(1)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.monitor.stranded = append(p.monitor.stranded, c)
}

// reclaimLocks takes the thread lock from threads that were handed over with it.
// They would otherwise each keep an OS thread, and pay for that at every wait.
func (p *Pool) reclaimLocks() {
	p.mu.Lock()
	carriers := p.monitor.stranded
	p.monitor.stranded = nil
	p.mu.Unlock()
	for _, c := range carriers {
		stranded.Add(-1)
		if !c.osThread.Reclaim(&c.locked) {
			p.strand(c)
		}
	}
}

func (p *Pool) retireIdle(now int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.idle) > 0 && now-p.idle[0].idleSince.Load() >= int64(retireAfter) {
		l := p.idle[0]
		p.idle = slices.Delete(p.idle, 0, 1)
		lanes := slices.DeleteFunc(slices.Clone(*p.lanes.Load()), func(other *lane) bool { return other == l })
		p.lanes.Store(&lanes)
		l.rouse(false)
	}
}
