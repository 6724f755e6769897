package diag

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/weft/weft/internal/event"
	"github.com/weft/weft/internal/goruntime"
	"github.com/weft/weft/internal/shard"
	"github.com/weft/weft/internal/thread"
)

// sampler keeps the engine sampling for as long as anyone wants it to.
var sampler struct {
	sync.Mutex
	users int
	relax *time.Timer
}

func startSampling() (stop func()) {
	sampler.Lock()
	defer sampler.Unlock()
	thread.SetSampling(true)
	if sampler.users++; sampler.users == 1 {
		sampler.relax = time.AfterFunc(thread.SamplingPeriod, relaxSampling)
	}
	return func() {
		sampler.Lock()
		defer sampler.Unlock()
		if sampler.users--; sampler.users == 0 {
			thread.SetSampling(false)
			sampler.relax.Stop()
		}
	}
}

func relaxSampling() {
	sampler.Lock()
	defer sampler.Unlock()
	if sampler.users > 0 {
		thread.RelaxSampling()
		sampler.relax.Reset(thread.SamplingPeriod)
	}
}

// A ring keeps the last so many values.
type ring[T any] struct {
	mu     shard.Mutex
	size   int
	values []T
	added  int64
}

func (r *ring[T]) add(v T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.values) < r.size {
		r.values = append(r.values, v)
	} else {
		r.values[r.added%int64(r.size)] = v
	}
	r.added++
}

// count returns how many values were ever added.
func (r *ring[T]) count() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.added
}

// all returns the values, the oldest first, and how many were overwritten.
func (r *ring[T]) all() (values []T, overwritten int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	oldest := r.added % int64(max(len(r.values), 1))
	return slices.Concat(r.values[oldest:], r.values[:oldest]), r.added - int64(len(r.values))
}

// Scheduling latency is sampled in short spells, and only while someone reads it. There
// is no rest after a spell that found nothing, or a quiet program would seldom be sampled.
const (
	latencySpell    = 20 * time.Millisecond
	latencyRest     = 480 * time.Millisecond
	latencyInterest = 2 * time.Minute
)

var latencies = latencyProbe{recent: ring[weighted]{size: 512}}

type latencyProbe struct {
	recent ring[weighted]

	mu       sync.Mutex
	lastRead time.Time
	running  bool
}

func (p *latencyProbe) read() Latency {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.lastRead = time.Now(); !p.running {
		p.running = true
		goruntime.Unattached(func() { go p.run() })
	}
	recent, _ := p.recent.all()
	return latencyOf(recent)
}

func (p *latencyProbe) run() {
	defer event.Observe(func(e event.Event) {
		if e.Latency > 0 {
			p.recent.add(weighted{e.Latency, e.Weight})
		}
	}, event.SampledWait, event.SampledYield)()
	for p.wanted() {
		before, stop := p.recent.count(), startSampling()
		time.Sleep(latencySpell)
		stop()
		if p.recent.count() > before {
			time.Sleep(latencyRest)
		}
	}
}

func (p *latencyProbe) wanted() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running = time.Since(p.lastRead) < latencyInterest
	return p.running
}

// Latency is how long threads that were ready waited to run.
type Latency struct {
	Samples int           `json:"samples"`
	Median  time.Duration `json:"median"`
	P99     time.Duration `json:"p99"`
	Max     time.Duration `json:"max"`
}

type weighted struct {
	latency time.Duration
	weight  int
}

func latencyOf(samples []weighted) Latency {
	slices.SortFunc(samples, func(a, b weighted) int { return cmp.Compare(a.latency, b.latency) })
	var total, below float64
	for _, s := range samples {
		total += float64(s.weight)
	}
	l := Latency{Samples: len(samples)}
	for _, s := range samples {
		if below < 0.5*total {
			l.Median = s.latency
		}
		if below < 0.99*total {
			l.P99 = s.latency
		}
		l.Max, below = s.latency, below+float64(s.weight)
	}
	return l
}
