package diag

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/plain"
	"github.com/weft/weft/stack"
)

// A Process is a program to diagnose: this one, from [Self], or another, from [Attach].
type Process interface {
	Info(context.Context) (Info, error)
	Metrics(context.Context) (*Metrics, error)
	Snapshot(context.Context, DumpOptions) (*Dump, error)
	// Record records for d. If the context ends sooner, it returns what it has.
	Record(ctx context.Context, d time.Duration) (*Recording, error)
	Leaks(context.Context, LeakOptions) (*LeakReport, error)
	// Set is as [Set], and returns the settings. With no changes it only does that.
	Set(ctx context.Context, changes string) ([]Setting, error)
	Compact(context.Context) (Compaction, error)
}

// Self returns this program.
func Self() Process { return self{} }

type self struct{}

func (self) Info(context.Context) (Info, error)          { return readInfo(), nil }
func (self) Metrics(context.Context) (*Metrics, error)   { return ReadMetrics(), nil }
func (self) Compact(context.Context) (Compaction, error) { return Compact(), nil }

func (self) Snapshot(_ context.Context, o DumpOptions) (*Dump, error) { return SnapshotWith(o), nil }

func (self) Leaks(ctx context.Context, o LeakOptions) (*LeakReport, error) { return FindLeaks(ctx, o) }

func (self) Record(ctx context.Context, d time.Duration) (*Recording, error) {
	r := StartRecording(RecordOptions{})
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return r.Stop(), nil
}

func (self) Set(_ context.Context, changes string) ([]Setting, error) {
	if err := Set(changes); err != nil {
		return nil, err
	}
	return Settings(), nil
}

// Info says which program a dump or a recording is of. It leaves out the arguments,
// which may hold secrets.
type Info struct {
	PID     int       `json:"pid"`
	Program string    `json:"program"`
	Started time.Time `json:"started"`
	Go      string    `json:"go"`
	Engine  string    `json:"engine"`
	Reason  string    `json:"reason,omitempty"` // as in weft.EngineInfo
	Poller  string    `json:"poller"`
}

// String returns, for example, "shop (pid 4242, go1.26.1, asm engine)".
func (i Info) String() string {
	return plain.Text(fmt.Sprintf("%s (pid %d, %s, %s engine)", i.Program, i.PID, i.Go, i.Engine))
}

var started = time.Now()

func readInfo() Info {
	e := weft.Engine()
	info := Info{PID: os.Getpid(), Started: started, Go: runtime.Version(), Engine: e.Name, Reason: e.Reason, Poller: e.Poller}
	if len(os.Args) > 0 {
		info.Program = filepath.Base(os.Args[0])
	}
	return info
}

// A Compaction is what [Compact] achieved.
type Compaction struct {
	Before Footprint     `json:"before"`
	After  Footprint     `json:"after"`
	Took   time.Duration `json:"took"`
}

// A Footprint is a program's memory.
type Footprint struct {
	Hosts         int   `json:"hosts"`
	ResidentBytes int64 `json:"residentBytes"` // of the hosts' stacks
	FrozenBytes   int64 `json:"frozenBytes"`
	RuntimeBytes  int64 `json:"runtimeBytes"` // all that Go holds of the system's memory
}

func readFootprint() Footprint {
	u := stack.CurrentUsage()
	return Footprint{u.Hosts, u.ResidentBytes, u.FrozenBytes, readHeap().mapped}
}

// Compact freezes every suspended stack that the stack mode allows, ends the idle
// hosts, runs a collection, and returns free memory to the system.
func Compact() Compaction {
	began, before := time.Now(), readFootprint()
	stack.Compact()
	runtime.Gosched() // a host that is retired must run to end
	debug.FreeOSMemory()
	return Compaction{before, readFootprint(), time.Since(began)}
}
