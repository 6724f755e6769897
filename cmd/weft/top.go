package main

import (
	"cmp"
	"flag"
	"time"

	"github.com/weft/weft/diag"
	"github.com/weft/weft/internal/plain"
)

func top(s *session, flags *flag.FlagSet) func([]string) error {
	interval := periodFlag(flags, "every", time.Second, "the `duration` between screens, at least 100ms")
	count := flags.Uint("n", 0, "stop after `n` screens; the default is 1 unless the output is a terminal")
	return s.onProcess(func(p diag.Process) error {
		if *interval < 100*time.Millisecond {
			return usagef("-every is %v, want at least 100ms", *interval)
		}
		redraw := isTerminal(s.stdout) && !s.json
		if !redraw {
			*count = max(*count, 1)
		}
		info, err := p.Info(s.ctx)
		if err != nil {
			return err
		}
		last, err := p.Metrics(s.ctx) // rates need two readings
		for shown := uint(0); err == nil && (*count == 0 || shown < *count); shown++ {
			select {
			case <-time.After(*interval):
			case <-s.ctx.Done():
			}
			var now *diag.Metrics
			if now, err = p.Metrics(s.ctx); err == nil {
				err = s.print(now, func(p plain.Printer) {
					if redraw {
						p.Printf("\x1b[H\x1b[2J")
					}
					printScreen(p, info, last, now)
				})
			}
			last = now
		}
		if s.ctx.Err() != nil {
			return nil
		}
		return err
	})
}

func printScreen(p plain.Printer, info diag.Info, last, m *diag.Metrics) {
	rate := func(before, after int64) float64 { return float64(after-before) / m.Time.Sub(last.Time).Seconds() }
	t, round := m.Threads, plain.Duration
	p.Printf("%v, up %v\n", info, m.Time.Sub(info.Started).Round(time.Second))
	p.Printf("Threads    %d: %d runnable, %d blocked, %d waiting, %d timed; %d pinned\n", t.Total(), t.Runnable, t.Blocked, t.Waiting, t.TimedWaiting, m.Pinned)
	if m.Deadlocks > 0 {
		p.Printf("DEADLOCKS  %d: see weft locks\n", m.Deadlocks)
	}
	p.Printf("Scheduler  %d of %d mounted, %d queued; latency %v median, %v p99\n", m.Mounted, m.Parallelism, m.Queued, round(m.Latency.Median), round(m.Latency.P99))
	p.Printf("A second   %.0f steals, %.0f hand-overs, %.0f pins, %.0f freezes, %.0f thaws\n", rate(last.Steals, m.Steals),
		rate(last.HandOvers, m.HandOvers), rate(last.Pins, m.Pins), rate(last.Freezes, m.Freezes), rate(last.Thaws, m.Thaws))
	p.Printf("Memory     %s on %s, %s in %s, heap %s\n", plain.Bytes(m.ResidentBytes), plain.Count(m.Hosts, "host"),
		plain.Bytes(m.FrozenBytes), plain.Count(m.FrozenThreads, "frozen thread"), plain.Bytes(m.HeapBytes))
	p.Table(func(p plain.Printer) {
		p.Printf("\nTHREADS\tRUNNABLE\tPARKED\tFUNCTION\n")
		for _, f := range m.Functions {
			p.Printf("%d\t%d\t%d\t%s\n", f.Threads.Total(), f.Threads.Runnable, f.Threads.Parked(), f.Entry.Function)
		}
	})
	if len(m.Carriers) == 0 {
		return
	}
	p.Table(func(p plain.Printer) {
		p.Printf("\nCARRIER\tQUEUED\tRUNNING\n")
		for _, c := range m.Carriers {
			var running string
			if c.Thread != 0 {
				running = (&diag.Thread{ID: c.Thread, Name: c.ThreadName}).String() + " " + c.Function
			}
			p.Printf("%s\t%d\t%s\n", c.Name, c.Queued, cmp.Or(running, "nothing"))
		}
	})
}
