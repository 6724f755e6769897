//go:build linux

// Guest is the init process of the virtual machine that .ci/qemu-system boots. It
// runs each /*.test with its own arguments, prints the verdict and powers off.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/weft/weft"
)

func main() {
	if os.Getpid() != 1 {
		fmt.Fprintln(os.Stderr, "guest: this runs only as the init process of a test machine")
		os.Exit(2)
	}
	if err := run(); err != nil {
		fmt.Println("GUEST FAILED:", err)
	} else {
		fmt.Println("GUEST PASSED")
	}
	unix.Reboot(unix.LINUX_REBOOT_CMD_POWER_OFF)
}

func run() error {
	err := errors.Join(
		mount("proc", "/proc", ""), mount("devtmpfs", "/dev", ""), mount("tmpfs", "/tmp", ""),
		mount("tmpfs", "/small", "size=256k"), raiseLoopback(),
	)
	if err != nil {
		return err
	}
	if engine := weft.Engine(); engine.Poller != "io_uring" {
		return fmt.Errorf("the engine is %v, with the poller %s", engine, engine.Poller)
	}
	tests, _ := filepath.Glob("/*.test")
	if len(tests) == 0 {
		return errors.New("there are no tests")
	}
	for _, test := range tests {
		fmt.Println(test)
		cmd := exec.Command(test, os.Args[1:]...)
		cmd.Env = []string{"WEFT=engine=asm,poller=io_uring", "WEFT_TEST_SMALL_DISK=/small"}
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		err = errors.Join(err, cmd.Run())
	}
	return err
}

func mount(kind, dir, options string) error {
	return errors.Join(os.MkdirAll(dir, 0o777), unix.Mount(kind, dir, kind, 0, options))
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	request, _ := unix.NewIfreq("lo")
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}
