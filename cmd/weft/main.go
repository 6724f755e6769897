// Weft diagnoses a running program that uses weft, or reads a saved dump or
// recording. Run "weft help" for its commands; docs/diagnostics.md has the rest.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/plain"
)

// A command declares its flags, and returns what runs once they are parsed.
type command struct {
	name, operands, about string
	prepare               func(*session, *flag.FlagSet) func(operands []string) error
}

var commands = []command{
	{"list", "", "list the programs that are listening", list},
	{"dump", "[PROGRAM|FILE]", "print every thread, grouped by stack", dump},
	{"locks", "[PROGRAM|FILE]", "print the lock chains and deadlocks", lockChains},
	{"top", "[PROGRAM]", "watch threads, carriers and stacks", top},
	{"record", "[PROGRAM]", "record waits, pins, the CPU and the collector to a file", record},
	{"report", "FILE", "rank what a recording holds, or export its CPU samples", report},
	{"leaks", "[PROGRAM]", "find what can never wake, and what keeps growing", leaks},
	{"set", "[PROGRAM] [KEY=VALUE...]", "show or change settings", set},
	{"compact", "[PROGRAM]", "freeze stacks and give memory back", compact},
	{"metrics", "[PROGRAM]", "print the metrics in Prometheus's text format", printMetrics},
	{"console", "[PROGRAM|FILE]", "serve the web console on loopback", serveConsole},
	{"doctor", "", "say which engine and poller this machine gets, and why", doctor},
}

// A session is one run of the command.
type session struct {
	ctx            context.Context // ends at an interrupt
	stdout, stderr io.Writer
	json           bool
}

// A usageError is a mistake in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func main() {
	// WEFT may be set for the program that is being diagnosed.
	os.Setenv("WEFT", os.Getenv("WEFT")+",diag=off,dumpsignal=off,verbose=off")
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second interrupt ends the command at once
	if err := weft.Configure(weft.Config{}); err != nil {
		os.Exit(fail(os.Stderr, err))
	}
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) (status int) {
	err := (&session{ctx: ctx, stdout: stdout, stderr: stderr}).run(args)
	if err == nil {
		return 0
	}
	if ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx))) {
		err = errors.New("interrupted")
	}
	return fail(stderr, err)
}

func fail(w io.Writer, err error) (status int) {
	message := strings.TrimPrefix(strings.ReplaceAll(err.Error(), "diag: ", ""), "weft: ")
	fmt.Fprintln(w, "weft:", plain.Text(message))
	if _, ok := errors.AsType[usageError](err); ok {
		return 2
	}
	return 1
}

func (s *session) run(args []string) error {
	isJSON := func(arg string) bool { return arg == "--json" || arg == "-json" }
	isHelp := func(arg string) bool { return slices.Contains([]string{"help", "-h", "-help", "--help"}, arg) }
	name := "list"
	if i := slices.IndexFunc(args, func(arg string) bool { return !isJSON(arg) }); i >= 0 {
		name, args = args[i], slices.Concat(args[:i], args[i+1:])
	}
	if isHelp(name) {
		i := slices.IndexFunc(args, func(arg string) bool { return !isJSON(arg) && !isHelp(arg) })
		if i < 0 {
			return s.help()
		}
		name, args = args[i], []string{"-h"}
	}
	i := slices.IndexFunc(commands, func(c command) bool { return c.name == name })
	if i < 0 {
		return usagef("there is no command %q; weft help lists them", name)
	}
	c, flags := commands[i], flag.NewFlagSet(name, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.BoolVar(&s.json, "json", false, "print JSON")
	do := c.prepare(s, flags)
	var operands []string
	for { // flags may follow operands
		err := flags.Parse(args)
		if err == flag.ErrHelp {
			fmt.Fprintf(s.stdout, "weft %s [flags] %s\n\n    %s\n\n", c.name, c.operands, c.about)
			flags.SetOutput(s.stdout)
			flags.PrintDefaults()
			return nil
		}
		if err != nil {
			return usagef("%v; see weft help %s", err, name)
		}
		if flags.NArg() == 0 {
			break
		}
		operands, args = append(operands, flags.Arg(0)), flags.Args()[1:]
	}
	if most := len(strings.Fields(c.operands)); len(operands) > most && !strings.HasSuffix(c.operands, "...]") {
		return usagef("%q is one argument too many; see weft help %s", operands[most], name)
	}
	if slices.Contains(operands, "") { // an unset $PID must not come to mean whichever program listens
		return usagef("an argument is empty; see weft help %s", name)
	}
	return do(operands)
}

func (s *session) help() error {
	p := plain.NewPrinter(s.stdout)
	p.Printf("weft diagnoses a program that uses weft's threads.\n\n")
	p.Table(func(p plain.Printer) {
		for _, c := range commands {
			p.Printf("  weft %s %s\t%s\n", c.name, c.operands, c.about)
		}
	})
	p.Printf(`
PROGRAM is a process ID, a program's name or a socket's path. Leave it out if only
one is listening. A program listens if it calls diag.Listen, or if it imports
package diag and is run with WEFT=diag=on.

Every command takes --json. weft help COMMAND lists its other flags.
`)
	return p.Flush()
}
