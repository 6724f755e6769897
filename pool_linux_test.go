package weft_test

import (
	"errors"
	"os"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit"
)

func affinityOf(tid int) (set unix.CPUSet) {
	unix.SchedGetaffinity(tid, &set)
	return set
}

func TestBoundPool(t *testing.T) {
	for _, cpu := range []int{-1, 1 << 20} {
		if _, err := weft.NewBoundPool("bad", cpu); err == nil {
			t.Errorf("CPU %d was accepted", cpu)
		}
	}
	all, cpu := affinityOf(os.Getpid()), 1023
	for !all.IsSet(cpu) {
		cpu--
	}
	pool, err := weft.NewBoundPool("bound", cpu, cpu)
	if !testkit.Assembly() {
		if !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("got %v on the portable engine", err)
		}
		return
	} else if err != nil {
		t.Fatal(err)
	}
	var threads []*weft.Thread
	for range 8 {
		threads = append(threads, weft.Virtual().Scheduler(pool).Start(func() {
			for range 5 {
				if set := affinityOf(0); set.Count() != 1 || !set.IsSet(cpu) {
					t.Errorf("it may run on %d CPUs", set.Count())
				}
				weft.Sleep(10 * time.Microsecond)
			}
		}))
	}
	join(t, threads...)
	if affinityOf(os.Getpid()) != all || affinityOf(0) != all {
		t.Error("the binding has spread")
	}
}

func TestLoopRunsOnCallersOSThread(t *testing.T) {
	testkit.NeedAssembly(t)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var loop weft.Loop
	tid, frames := unix.Gettid(), 0
	th := weft.Virtual().Scheduler(&loop).Start(func() {
		for ; frames < 3 && unix.Gettid() == tid; frames++ {
			weft.Sleep(time.Millisecond)
		}
	})
	testkit.Eventually(t, "the thread ends", func() bool { return !loop.Run(time.Millisecond) && !th.IsAlive() })
	if frames != 3 {
		t.Errorf("it left the OS thread after %d waits", frames)
	}
}
