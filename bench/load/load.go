//go:build linux

// Package load measures a server in this process under load from another, on
// loopback. That process is this program again, which init turns into the client.
package load

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weft/weft/bench/measure"
)

const jobVariable = "WEFT_BENCH_LOAD"

// A Job is what the client does. Each connection has one request in flight.
type Job struct {
	Port        int
	Connections int
	Size        int           // of a message to be echoed
	HTTP        bool          // send GET requests instead
	Pause       time.Duration // after each reply
	Churn       bool          // make a new connection for each request
	Idle        bool          // send one message on each connection, and keep it open
	TLS         bool          // with Idle
	Pinned      bool          // the client has one CPU and the server another
	ClientCPU   int
}

// Flag encodes j for a peer's command line.
func (j Job) Flag() string {
	text, _ := json.Marshal(j)
	return string(text)
}

// Parse is the reverse of Flag.
func Parse(text string) (j Job) {
	measure.Check(json.Unmarshal([]byte(text), &j))
	return j
}

func init() {
	if text := os.Getenv(jobVariable); text != "" {
		runClient(Parse(text))
		os.Exit(0)
	}
}

// Run has j done to the server on that port of 127.0.0.1, and reports the figures.
func (j Job) Run(port int) {
	if j.Port = port; j.Idle {
		j.measureIdle()
	} else {
		j.measureBusy()
	}
}

// start returns the client's lines one at a time. It ends when this process does.
func (j Job) start() (next func() string) {
	self, err := os.Executable()
	measure.Check(err)
	cmd := exec.Command(self)
	cmd.Env, cmd.Stderr = append(os.Environ(), jobVariable+"="+j.Flag()), os.Stderr
	in, err := cmd.StdinPipe()
	measure.Check(err)
	out, err := cmd.StdoutPipe()
	measure.Check(err)
	measure.Check(cmd.Start())
	lines := bufio.NewReader(out)
	return func() string {
		fmt.Fprintln(in)
		line, err := lines.ReadString('\n')
		measure.Check(err)
		return line
	}
}

func (j Job) measureBusy() {
	if cpus := usableCPUs(); j.Pinned {
		j.ClientCPU = cpus[len(cpus)-1]
		pinProcess(cpus[0])
	}
	next := j.start()
	next() // it has warmed up
	cpu, began := measure.CPU(), time.Now()
	line := next()
	cpu, wall := measure.CPU()-cpu, float64(time.Since(began))
	var requests, p99 float64
	_, err := fmt.Sscan(line, &requests, &p99)
	measure.Check(err)
	measure.Report(cpu/requests, "cpu-ns/req")
	measure.Report(wall/requests, "ns/req")
	measure.Report(p99, "p99-ns")
}

// measureIdle reports what a connection adds to a server that already has a few. So
// the figure is also the megabytes that a million would take, outside the kernel.
func (j Job) measureIdle() {
	var limit unix.Rlimit
	measure.Check(unix.Getrlimit(unix.RLIMIT_NOFILE, &limit))
	j.Connections = int(min(uint64(j.Connections), limit.Cur-100))
	next := j.start()
	next()
	before := settledResident()
	next()
	measure.Report((settledResident()-before)/float64(j.Connections-firstFew), "B/conn")
	runtime.KeepAlive(next)
}

func settledResident() float64 {
	for range 5 {
		time.Sleep(500 * time.Millisecond)
		debug.FreeOSMemory()
	}
	return measure.Resident()
}

func usableCPUs() (cpus []int) {
	var set unix.CPUSet
	measure.Check(unix.SchedGetaffinity(0, &set))
	for cpu := 0; len(cpus) < set.Count(); cpu++ {
		if set.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

func pinProcess(cpu int) {
	var set unix.CPUSet
	set.Set(cpu)
	tasks, err := os.ReadDir("/proc/self/task")
	measure.Check(err)
	for _, task := range tasks {
		id, _ := strconv.Atoi(task.Name())
		unix.SchedSetaffinity(id, &set)
	}
}
