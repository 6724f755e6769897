package carrier

// idleState is how a lane sleeps, and what it polls.
type idleState struct {
	wake chan bool // ends the lane's sleep; false retires it
}

func (l *lane) initIdle() { l.wake = make(chan bool, 1) }

// rouse ends the sleep of a lane that the caller has taken off the idle list. It
// must not block.
func (l *lane) rouse(carryOn bool) { l.wake <- carryOn }

// poll readies the threads whose I/O is complete, without blocking. It is called
// from carrier code: at each check-in, with dry false, and whenever the queue has
// run dry.
func (c *carrier) poll(dry bool) {}

// sleep makes the lane idle until it is woken, and reports false if it is retired.
func (c *carrier) sleep() bool {
	p := c.pool
	for t := c.queue.pop(); t != nil; t = c.queue.pop() { // only a surplus lane has any
		p.post(t)
	}
	c.queue.tidy()
	p.mu.Lock()
	if c.searching {
		p.searching--
	}
	p.active.Add(-1)
	busyLanes.Add(-1)
	c.idleSince.Store(c.checkedIn.Load())
	p.idle = append(p.idle, c.lane)
	p.unlock()
	if p.wanted.Load() && p.hasBacklog() {
		p.wake() // most likely this very lane
	}
	c.searching = true
	return <-c.wake
}
