package goruntime

import (
	"context"
	"iter"
	"net"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
)

// The wait reasons are numbers that Probe cannot find, so this holds them to each
// release's. It is the test to watch when adding one.
func TestActivity(t *testing.T) {
	if err := Probe(); err != nil {
		t.Skip(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	var mu sync.Mutex
	var rw sync.RWMutex
	var wg sync.WaitGroup
	mu.Lock()
	rw.Lock()
	wg.Add(1)
	for name, block := range map[string]func(){
		"network":    func() { listener.Accept() },
		"sleep":      func() { time.Sleep(time.Hour) },
		"receive":    func() { <-make(chan int) },
		"send":       func() { make(chan int) <- 1 },
		"nil":        func() { <-context.Background().Done() },
		"select":     func() { select {} },
		"Mutex":      mu.Lock,
		"RWMutex":    rw.RLock,
		"WaitGroup":  wg.Wait,
		"Cond":       func() { c := sync.NewCond(new(sync.Mutex)); c.L.Lock(); c.Wait() },
		"(switched)": func() { next, _ := iter.Pull(func(func(int) bool) { select {} }); next() },
	} {
		started := make(chan G)
		go func() { started <- Current(); block() }()
		g, want := <-started, Blocked
		if name == "(switched)" {
			want = Switched
		}
		for began := time.Now(); g.Activity() != want; runtime.Gosched() {
			if time.Since(began) > time.Minute {
				t.Fatalf("%s: activity %d, wait reason %d", name, g.Activity(), g.waitReason())
			}
		}
	}
	if Current().Activity() != Running || !MayUseIterPull() {
		t.Error(Current().Activity(), MayUseIterPull())
	}
}

func TestProbeSucceedsWhereSupported(t *testing.T) {
	if checkBuild() == nil && testing.CoverMode() == "" && Probe() != nil {
		t.Error(Probe())
	}
}

func TestLayoutSurprisesAreErrors(t *testing.T) {
	type moved struct{ First uint32 }
	for want, check := range map[string]func(fields){
		"has no field third": func(f fields) { f.inside("third").offset("x", 8) },
		"has 4 bytes, not 8": func(f fields) { f.offset("First", 8) },
		"is at 0, not 16":    func(f fields) { f.expect("First", 4, 16) },
	} {
		var err error
		if check(fields{reflect.TypeFor[moved](), &err}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
