//go:build linux

// Gnet is the echo server on gnet, with an event loop for each processor. Its
// argument is a load.Job.
package main

import (
	"os"
	"runtime"

	"github.com/panjf2000/gnet/v2"
	"github.com/panjf2000/gnet/v2/pkg/logging"
	"golang.org/x/sys/unix"

	"github.com/weft/weft/bench/load"
	"github.com/weft/weft/bench/measure"
)

type server struct {
	gnet.BuiltinEventEngine
	port chan int
}

func (s *server) OnBoot(e gnet.Engine) gnet.Action {
	fd, err := e.Dup()
	measure.Check(err)
	name, err := unix.Getsockname(fd)
	measure.Check(err)
	s.port <- name.(*unix.SockaddrInet4).Port
	return gnet.None
}

func (*server) OnTraffic(c gnet.Conn) gnet.Action {
	message, _ := c.Next(-1)
	c.Write(message)
	return gnet.None
}

type quiet struct{ logging.Logger }

func (quiet) Infof(string, ...any)  {}
func (quiet) Debugf(string, ...any) {}

func main() {
	s := &server{port: make(chan int, 1)}
	logger := quiet{logging.GetDefaultLogger()}
	logging.SetDefaultLoggerAndFlusher(logger, nil)
	go func() {
		measure.Check(gnet.Run(s, "tcp4://127.0.0.1:0", gnet.WithNumEventLoop(runtime.GOMAXPROCS(0)), gnet.WithLogger(logger)))
	}()
	load.Parse(os.Args[1]).Run(<-s.port)
}
