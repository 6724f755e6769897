package wnet_test

import (
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit"
	"github.com/weft/weft/internal/testkit/iokit"
	"github.com/weft/weft/wnet"
)

// volley has a and b send a byte to and fro. aside is called before each wait.
func volley(t *testing.T, a, b net.Conn, rounds int, aside func(round int)) []*iokit.Job {
	player := func(c net.Conn, serves bool) *iokit.Job {
		return iokit.Virtual(func() {
			got := make([]byte, 8)
			for round := range rounds {
				if serves {
					c.Write([]byte{byte(round)})
				}
				aside(round)
				if n, err := c.Read(got); n != 1 || got[0] != byte(round) {
					t.Errorf("round %d: got %v, %v", round, got[:n], err)
					return
				}
				if !serves {
					c.Write(got[:1])
				}
			}
		})
	}
	return []*iokit.Job{player(a, true), player(b, false)}
}

func waitAll(t *testing.T, jobs []*iokit.Job) {
	t.Helper()
	for _, j := range jobs {
		j.Wait(t)
	}
}

// Threads change lanes, are handed over and run as goroutines, so their sockets
// change pollers, while signals cut every system call short.
func TestNoEventIsLost(t *testing.T) {
	testkit.BusyCollector(t)
	testkit.During(t, func() {
		for _, task := range must(os.ReadDir("/proc/self/task")) {
			unix.Tgkill(os.Getpid(), must(strconv.Atoi(task.Name())), unix.SIGURG)
		}
		time.Sleep(100 * time.Microsecond)
	})
	var jobs []*iokit.Job
	for i := range 8 {
		a, b := pair(t)
		jobs = append(jobs, volley(t, a, b, testkit.Scale(600, 60), func(round int) {
			switch {
			case i%4 == 1 && round%40 < 12:
				weft.Blocking(runtime.Gosched)
			case i%4 == 2 && round%50 == 0:
				time.Sleep(time.Microsecond)
			case i%4 == 3:
				weft.Yield()
			}
		})...)
	}
	waitAll(t, jobs)
}

// Each closed number is at once another socket's, while its events are in flight.
func TestCloseRacesReadsAndNumbersAreReused(t *testing.T) {
	iokit.NoLeaks(t)
	var jobs []*iokit.Job
	for id := range 4 {
		l := listen(t, "unix")
		jobs = append(jobs, iokit.Virtual(func() {
			for round := range testkit.Scale(300, 40) {
				a, b := must(wnet.Dial("unix", l.Addr().String())), must(l.Accept())
				reader := weft.Go(func() {
					for got := make([]byte, 8); ; {
						if n, err := b.Read(got); err != nil {
							is(t, err, net.ErrClosed)
							return
						} else if n != 2 || got[0] != byte(id) || got[1] != byte(round) {
							t.Errorf("read another connection's %v", got[:n])
						}
					}
				})
				for range round % 3 {
					weft.Yield()
				}
				if round%2 == 0 {
					a.Write([]byte{byte(id), byte(round)})
				}
				is(t, b.Close(), nil)
				reader.Join()
				if err := readError(a); err != io.EOF && !errors.Is(err, syscall.ECONNRESET) {
					t.Errorf("the peer got %v", err)
				}
				a.Close()
			}
		}))
	}
	waitAll(t, jobs)
}

// The reader's waits would move the socket out of the set that the writer relies on.
func TestSocketKeepsItsPollerForAWaitingWriter(t *testing.T) {
	a, b := pair(t)
	written := make(chan *weft.Thread, 1)
	go func() {
		written <- weft.Current()
		send(t, a, string(flood))
		close(written)
	}()
	(&iokit.Job{Thread: <-written}).Parked(t)
	for range 12 {
		reader := iokit.Virtual(func() { expect(t, a, "x") }).Parked(t)
		send(t, b, "x")
		reader.Wait(t)
	}
	iokit.Virtual(func() { expect(t, b, string(flood)) }).Wait(t)
	<-written
}

func TestPortIsFreeAsSoonAsItIsClosed(t *testing.T) {
	for range 20 {
		l := listen(t, "tcp")
		acceptor := iokit.Virtual(func() { l.Accept() }).Parked(t)
		fd := must(syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0))
		l.Close()
		is(t, syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: l.Addr().(*net.TCPAddr).Port}), nil)
		syscall.Close(fd)
		acceptor.Wait(t)
	}
}

func TestCloseWaitsForASystemCall(t *testing.T) {
	a, _ := pair(t)
	var closer *iokit.Job
	must(a.SyscallConn()).Control(func(fd uintptr) {
		closer = iokit.Virtual(func() { is(t, a.Close(), nil) }).Parked(t)
		_, err := syscall.Getsockname(int(fd))
		is(t, err, nil)
	})
	closer.Wait(t)
}

// More wait than a ring takes, and more park in one turn than its queue holds.
func TestMoreWaitersThanARingHolds(t *testing.T) {
	t.Parallel()
	if !testkit.Isolated(t, "WEFT=carriers=1") {
		return
	}
	iokit.NoLeaks(t)
	var limit unix.Rlimit
	unix.Getrlimit(unix.RLIMIT_NOFILE, &limit)
	count, l := int(min(testkit.Scale[uint64](2500, 300), limit.Cur/2-50)), listen(t, "unix")
	var clients []net.Conn
	var threads []*weft.Thread
	for i := range count {
		a, b := connect(t, l)
		clients = append(clients, a)
		threads = append(threads, weft.Virtual().Unstarted(func() { expect(t, b, strconv.Itoa(i)) }))
	}
	weft.Go(func() {
		for _, thread := range threads {
			thread.Start()
		}
	})
	for _, thread := range threads {
		(&iokit.Job{Thread: thread}).Parked(t)
	}
	iokit.Virtual(func() {
		for i, c := range clients {
			send(t, c, strconv.Itoa(i))
		}
		for _, thread := range threads {
			thread.Join()
		}
	}).Wait(t)
}

func TestProgressWhileALaneIsStuck(t *testing.T) {
	t.Parallel()
	if !testkit.Isolated(t, "WEFT=carriers=1") {
		return
	}
	var done atomic.Bool
	for _, stick := range []func(){
		func() {},
		func() { time.Sleep(time.Millisecond) },
		func() { unix.Nanosleep(&unix.Timespec{Nsec: 1e6}, nil) },
	} {
		done.Store(false)
		a, b := pair(t)
		reader := iokit.Virtual(func() {
			expect(t, b, "x")
			done.Store(true)
		}).Parked(t)
		stuck := iokit.Virtual(func() {
			for send(t, a, "x"); !done.Load(); {
				stick()
			}
		})
		reader.Wait(t)
		stuck.Wait(t)
	}
}

// No time slice ends here, so the lane is never handed over.
func TestMonitorPollsForAComputingLane(t *testing.T) {
	t.Parallel()
	if !testkit.Isolated(t, "WEFT=carriers=2,timeslice=1h", "GOMAXPROCS=3") {
		return
	}
	l := listen(t, "tcp")
	timed := l.(interface{ SetDeadline(time.Time) error })
	var done atomic.Bool
	acceptor := weft.Virtual().Unstarted(func() {
		must(l.Accept()).Close()
		done.Store(true)
	})
	computing := iokit.Virtual(func() {
		timed.SetDeadline(time.Now().Add(5 * time.Millisecond))
		l.Accept() // which puts l in this lane's poller
		timed.SetDeadline(time.Time{})
		for acceptor.Start(); !done.Load(); {
		}
	})
	(&iokit.Job{Thread: acceptor}).Parked(t)
	defer must(net.Dial("tcp", l.Addr().String())).Close()
	computing.Wait(t)
}

// With one processor, a goroutine on Go's own socket runs only if the lane lets go.
func TestIdleLaneLeavesTheProcessor(t *testing.T) {
	t.Parallel()
	if !testkit.Isolated(t, "GOMAXPROCS=1", "GODEBUG=asyncpreemptoff=1") {
		return
	}
	l := listen(t, "tcp")
	weft.Go(func() { wnet.Serve(l, func(c net.Conn) { io.Copy(c, c) }) })
	c := must(net.Dial("tcp", l.Addr().String()))
	defer c.Close()
	for range 500 {
		send(t, c, "x")
		expect(t, c, "x")
	}
}

func contextSwitches() int64 {
	var usage unix.Rusage
	unix.Getrusage(unix.RUSAGE_SELF, &usage)
	return int64(usage.Nvcsw + usage.Nivcsw)
}

func TestSocketsOutliveTheirLanes(t *testing.T) {
	testkit.NeedAssembly(t)
	if testing.Short() {
		t.Skip("takes seconds")
	}
	t.Parallel()
	if !testkit.Isolated(t) {
		return
	}
	a, b := pair(t)
	waitAll(t, volley(t, a, b, 100, func(int) {}))
	reader := iokit.Virtual(func() { expect(t, b, "x") }).Parked(t)
	testkit.Eventually(t, "the lanes retire", func() bool { return weft.SchedulerStats().Carriers == 0 })
	testkit.Eventually(t, "the process is at rest", func() bool {
		switches, cpu := contextSwitches(), must(cpuTime())
		time.Sleep(200 * time.Millisecond)
		return contextSwitches()-switches < 15 && must(cpuTime())-cpu < 10*time.Millisecond
	})
	send(t, a, "x")
	reader.Wait(t)
	waitAll(t, volley(t, a, b, 100, func(int) {})) // on a poller taken from its caretaker
}

func cpuTime() (time.Duration, error) {
	var now unix.Timespec
	err := unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now)
	return time.Duration(now.Nano()), err
}

// The kernel ties a ring's request to the OS thread that submitted it.
func TestWaitOutlivesOSThreads(t *testing.T) {
	iokit.NeedRing(t)
	for range 5 {
		a, b := pair(t)
		reader := iokit.Virtual(func() { expect(t, b, "x") }).Parked(t)
		for range 2 * runtime.GOMAXPROCS(0) {
			iokit.Virtual(runtime.LockOSThread).Wait(t) // which ends the carrier's
		}
		send(t, a, "x")
		reader.Wait(t)
	}
}

func TestAcceptOutOfDescriptors(t *testing.T) {
	t.Parallel()
	if !testkit.Isolated(t) {
		return
	}
	l := listen(t, "tcp")
	c := must(wnet.Dial("tcp", l.Addr().String()))
	defer c.Close()
	send(t, c, "kept")

	var limit syscall.Rlimit
	syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit)
	limit.Cur = 64
	is(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit), nil)
	var hoard []int
	for fd, err := syscall.Dup(0); err == nil; fd, err = syscall.Dup(0) {
		hoard = append(hoard, fd)
	}
	failures := make(chan error, 100)
	s := &wnet.Server{Handler: func(c net.Conn) { io.Copy(c, c) }, OnError: func(err error) { failures <- err }}
	defer s.Close()
	weft.Go(func() { s.Serve(l) })
	is(t, <-failures, syscall.EMFILE)
	syscall.Close(hoard[0]) // enough for the connection, and not for a lane's poller
	for range 20 {
		expect(t, c, "kept")
		send(t, c, "kept")
	}
}

func TestEchoDoesNotAllocate(t *testing.T) {
	testkit.NeedAssembly(t)
	if weft.Engine().Poller == "go" {
		t.Skip("each wait starts a goroutine")
	}
	a, b := pair(t)
	weft.Go(func() {
		var buffer wnet.Buffer
		for wnet.ReadPooled(b, &buffer) == nil {
			b.Write(buffer.Bytes())
		}
	})
	iokit.Virtual(func() {
		message := make([]byte, 64)
		if n := testing.AllocsPerRun(500, func() {
			a.SetDeadline(time.Now().Add(time.Hour))
			a.Write(message)
			a.Read(message)
		}); n != 0 {
			t.Errorf("%v allocations for each echo", n)
		}
	}).Wait(t)
}

// forbidRing has the kernel refuse io_uring to this process, as container runtimes do.
func forbidRing(t *testing.T, call uint32) {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the call's number
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: call, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(&program))); errno != 0 {
		t.Skip("no seccomp: ", errno)
	}
}

func TestWhereRingIsForbidden(t *testing.T) {
	if !testkit.InChild(t) { // where it would probe too soon
		iokit.NeedRing(t)
	}
	t.Parallel()
	for _, c := range []struct {
		name, poller string
		call         uint32
	}{
		{"setup", "auto", unix.SYS_IO_URING_SETUP},
		{"enter", "auto", unix.SYS_IO_URING_ENTER},
		{"demanded", "io_uring", unix.SYS_IO_URING_SETUP},
	} {
		t.Run(c.name, func(t *testing.T) {
			if !testkit.Isolated(t, "WEFT=poller="+c.poller) {
				return
			}
			if forbidRing(t, c.call); c.poller == "io_uring" {
				testkit.Panics(t, "io_uring is unavailable", func() { weft.Engine() })
				return
			}
			if got := weft.Engine().Poller; got != "epoll" {
				t.Errorf("the poller is %s", got)
			}
			a, b := pair(t)
			waitAll(t, volley(t, a, b, 10, func(int) {}))
		})
	}
}
