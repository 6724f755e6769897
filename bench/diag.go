package main

import (
	"context"
	"io"
	"math"
	"runtime"
	"runtime/metrics"
	"runtime/pprof"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/bench/measure"
	"github.com/weft/weft/diag"
	"github.com/weft/weft/task"
	"github.com/weft/weft/wsync"
)

func init() {
	for _, job := range []struct {
		name, about string
		round       func()
	}{
		{"yield", "100 threads that only yield", observedYields},
		{"ping-pong", "two threads that only pass a value", observedPingPong},
		{"spawn", "threads that only start and end", observedSpawns},
		{"service", "requests that fork, lock and compute", observedRequests},
	} {
		register(workload{
			name: "diag/idle-" + job.name, about: job.about + ": time while listening, watched and scraped, over time without",
			sides: []side{{name: "weft", run: func() { slowdown(job.round, idleDiagnostics) }}}, targets: []target{{unit: "slowdown", most: 1.01}},
		}, workload{
			name: "diag/recording-" + job.name, about: job.about + ": time while recording, over time without",
			sides: []side{{name: "weft", run: func() { slowdown(job.round, recordingDiagnostics) }}}, targets: []target{{unit: "slowdown", most: 1.05}},
		})
	}
	register(workload{
		name: "diag/snapshot-million", about: "list a million parked threads with their stacks, and the longest stop of the world", slow: true,
		sides: versus(
			func() {
				dumpMillion(func() { weft.Go(weft.Park) }, func() { measure.Equal(len(diag.Snapshot().Threads), million) })
			},
			func() {
				dumpMillion(func() { go func() { select {} }() }, func() { measure.Check(pprof.Lookup("goroutine").WriteTo(io.Discard, 2)) })
			}),
		targets: []target{{unit: "ms", most: 3000}},
	})
}

// slowdown alternates spells with and without diagnostics, so that the machine's drift
// cancels, and reports the median ratio of a round's mean time.
func slowdown(round func(), enable func() (disable func())) {
	spell := func() (perRound float64) {
		rounds, began := 0, time.Now()
		for ; time.Since(began) < 100*time.Millisecond; rounds++ {
			onThread(round)()
		}
		return float64(time.Since(began)) / float64(rounds)
	}
	// Both sorts of spell follow a collection and a warm-up, in which sampling settles.
	settled := func() float64 {
		runtime.GC()
		spell()
		return spell()
	}
	var ratios []float64
	for before := settled(); len(ratios) < 9; {
		disable := enable()
		with := settled()
		disable()
		after := settled()
		ratios, before = append(ratios, 2*with/(before+after)), after
	}
	measure.Report(measure.Median(ratios), "slowdown")
}

func idleDiagnostics() (disable func()) {
	endpoint, err := diag.Listen()
	measure.Check(err)
	stop := diag.Watch(diag.Watcher{OnDeadlock: func(c diag.Chain) { panic(c) }, Every: 50 * time.Millisecond})
	scrape := time.AfterFunc(150*time.Millisecond, func() { diag.ReadMetrics() })
	return func() {
		scrape.Stop()
		stop()
		measure.Check(endpoint.Close())
	}
}

func recordingDiagnostics() (disable func()) {
	r := diag.StartRecording(diag.RecordOptions{})
	return func() { measure.Equal(len(r.Stop().Events) > 0, true) }
}

func inGroup(threads int, fn func()) {
	var all wsync.WaitGroup
	for range threads {
		all.Go(fn)
	}
	all.Wait()
}

func observedYields() {
	inGroup(100, func() {
		for range 1000 {
			weft.Yield()
		}
	})
}

func observedPingPong() {
	ch := wsync.NewChan[int](0)
	defer ch.Close()
	weft.Go(func() {
		for range ch.All() {
		}
	})
	for i := range 50_000 {
		measure.Check(ch.Send(i))
	}
}

func observedSpawns() { inGroup(20_000, func() {}) }

func observedRequests() {
	var (
		mutex wsync.Mutex
		total float64
	)
	part := func(context.Context) error {
		sum := 0.0
		for i := range 300 {
			sum += math.Sqrt(float64(i))
		}
		weft.Yield()
		mutex.Lock()
		defer mutex.Unlock()
		total += sum
		return nil
	}
	inGroup(50, func() {
		for range 20 {
			s := task.Open(context.Background())
			s.Go(part)
			s.Go(part)
			measure.Check(s.Join())
			s.Close()
		}
	})
}

func dumpMillion(spawn, dump func()) {
	for range million {
		spawn()
	}
	time.Sleep(time.Second) // for all to park
	runtime.GC()
	pauses := func() *metrics.Float64Histogram {
		sample := []metrics.Sample{{Name: "/sched/pauses/total/other:seconds"}}
		metrics.Read(sample)
		return sample[0].Value.Float64Histogram()
	}
	before := pauses()
	measure.Report(measure.Once(dump)/1e6, "ms")
	longest := 0.0
	for after, i := pauses(), 0; i < len(after.Counts); i++ {
		if after.Counts[i] > before.Counts[i] {
			longest = after.Buckets[i+1]
		}
	}
	measure.Report(longest*1e3, "ms-stopped")
}
