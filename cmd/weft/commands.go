package main

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/weft/weft/diag"
	"github.com/weft/weft/diag/console"
	"github.com/weft/weft/internal/plain"
)

// onProcess makes a command of one that needs a running program.
func (s *session) onProcess(do func(diag.Process) error) func([]string) error {
	return func(operands []string) error {
		p, err := s.process(operands)
		if err != nil {
			return err
		}
		return do(p)
	}
}

func limitFlag(flags *flag.FlagSet, byDefault int) *int {
	return flags.Int("limit", byDefault, "print at most `n` items of each list, or all if 0")
}

func list(s *session, _ *flag.FlagSet) func([]string) error {
	return func([]string) error {
		programs := s.listening("")
		return s.print(programs, func(p plain.Printer) {
			if len(programs) == 0 {
				p.Printf("Nothing is listening: %s.\nweft help lists the commands.\n", howToListen)
				return
			}
			p.Table(func(p plain.Printer) {
				p.Printf("PID\tPROGRAM\tUP\tENGINE\tPOLLER\tGO\n")
				for _, i := range programs {
					p.Printf("%d\t%s\t%v\t%s\t%s\t%s\n", i.PID, i.Program, time.Since(i.Started).Round(time.Second), i.Engine, i.Poller, i.Go)
				}
			})
		})
	}
}

const stopUsage = "stop the program to read its goroutines' stacks, however many there are"

func dump(s *session, flags *flag.FlagSet) func([]string) error {
	limit, stop := limitFlag(flags, 10), flags.Bool("stop", false, stopUsage)
	output := flags.String("o", "", "save the whole dump to this `file`, as JSON")
	profile := flags.String("pprof", "", "save a pprof profile of the threads to this `file`")
	return func(operands []string) error {
		if *output != "" && *profile != "" && sameFile(*output, *profile) {
			return usagef("-o and -pprof both name %s", *output)
		}
		if err := refuseOverwrite(*profile, operands); err != nil {
			return err
		}
		d, err := s.dump(operands, diag.DumpOptions{AllStacks: *stop})
		if err == nil && *profile != "" {
			err = s.save(*profile, d.WriteProfile)
		}
		switch {
		case err != nil:
			return err
		case *output != "":
			return s.save(*output, d.WriteJSON)
		case *profile != "":
			return nil
		case s.json:
			return d.WriteJSON(s.stdout)
		}
		return d.WriteText(s.stdout, *limit)
	}
}

func lockChains(s *session, flags *flag.FlagSet) func([]string) error {
	limit, stop := limitFlag(flags, 20), flags.Bool("stop", false, stopUsage)
	return func(operands []string) error {
		d, err := s.dump(operands, diag.DumpOptions{ChainsOnly: true, AllStacks: *stop})
		switch {
		case err != nil:
			return err
		case s.json:
			return d.WriteJSON(s.stdout)
		}
		return d.WriteChains(s.stdout, *limit)
	}
}

func record(s *session, flags *flag.FlagSet) func([]string) error {
	length := periodFlag(flags, "for", 10*time.Second, "the recording's `duration`; Ctrl+C ends it early and keeps it")
	output := flags.String("o", "", "the `file` to write; the default is named for the time")
	return s.onProcess(func(p diag.Process) error {
		name := cmp.Or(*output, time.Now().Format("weft-20060102-150405.000.jsonl"))
		var r *diag.Recording
		err := s.save(name, func(w io.Writer) (err error) {
			done := s.progress("Recording", *length)
			r, err = p.Record(s.ctx, *length)
			if done(); err != nil {
				return err
			}
			return r.WriteJSON(w)
		})
		if err != nil || s.isStdout(name) { // a summary would spoil the recording
			return err
		}
		return s.print(map[string]any{"file": name, "duration": r.Duration, "events": len(r.Events)}, func(p plain.Printer) {
			p.Printf("Recorded %s in %v. To read them:\n  weft report %s\n", plain.Count(len(r.Events), "event"), plain.Duration(r.Duration), name)
		})
	})
}

func report(s *session, flags *flag.FlagSet) func([]string) error {
	limit := limitFlag(flags, 10)
	profile := flags.String("pprof", "", "save the CPU samples to this `file`, for pprof or go build -pgo")
	return func(operands []string) error {
		if len(operands) == 0 {
			return usagef("report needs a recording's file, which weft record makes")
		}
		if err := refuseOverwrite(*profile, operands); err != nil {
			return err
		}
		r, err := load(s.ctx, operands[0], diag.ReadRecording)
		switch {
		case err != nil:
			return err
		case *profile != "" && len(r.CPU) == 0:
			return fmt.Errorf("%s has no CPU samples", operands[0])
		case *profile != "":
			return s.save(*profile, r.WriteProfile)
		case s.json:
			return s.printJSON(r.Report())
		}
		return r.Report().WriteText(s.stdout, *limit)
	}
}

func leaks(s *session, flags *flag.FlagSet) func([]string) error {
	length := periodFlag(flags, "for", 5*time.Second, "watch for growth for this `duration`")
	reclaim := flags.Bool("reclaim", false, "also find the parked threads that nothing refers to, by letting the collector FREE them and all that only they hold")
	return s.onProcess(func(p diag.Process) error {
		done := s.progress("Watching", *length)
		found, err := p.Leaks(s.ctx, diag.LeakOptions{Over: *length, Reclaim: *reclaim})
		switch done(); {
		case err != nil:
			return err
		case s.json:
			return s.printJSON(found)
		}
		return found.WriteText(s.stdout)
	})
}

func set(s *session, _ *flag.FlagSet) func([]string) error {
	isChange := func(operand string) bool { return strings.Contains(operand, "=") }
	return func(operands []string) error {
		program, changes := operands[:0], operands
		if len(operands) > 0 && !isChange(operands[0]) {
			program, changes = operands[:1], operands[1:]
		}
		if i := slices.IndexFunc(changes, func(c string) bool { return !isChange(c) }); i >= 0 {
			return usagef("%q is not in the form KEY=VALUE", changes[i])
		}
		p, err := s.process(program)
		if err != nil {
			return err
		}
		settings, err := p.Set(s.ctx, strings.Join(changes, ","))
		if err != nil {
			return err
		}
		return s.print(settings, func(p plain.Printer) {
			p.Table(func(p plain.Printer) {
				p.Printf("KEY\tVALUE\tCAN BE SET\n")
				for _, setting := range settings {
					p.Printf("%s\t%s\t%s\n", setting.Key, setting.Value, map[bool]string{true: "now", false: "at start"}[setting.Live])
				}
			})
		})
	}
}

func compact(s *session, _ *flag.FlagSet) func([]string) error {
	return s.onProcess(func(p diag.Process) error {
		c, err := p.Compact(s.ctx)
		if err != nil {
			return err
		}
		return s.print(c, func(p plain.Printer) {
			p.Table(func(p plain.Printer) {
				p.Printf("\tHOSTS\tRESIDENT STACKS\tFROZEN STACKS\tGO'S MEMORY\n")
				for i, f := range []diag.Footprint{c.Before, c.After} {
					p.Printf("%s\t%d\t%s\t%s\t%s\n", []string{"before", "after"}[i], f.Hosts, plain.Bytes(f.ResidentBytes), plain.Bytes(f.FrozenBytes), plain.Bytes(f.RuntimeBytes))
				}
			})
			p.Printf("It took %v.\n", plain.Duration(c.Took))
		})
	})
}

func printMetrics(s *session, _ *flag.FlagSet) func([]string) error {
	return s.onProcess(func(p diag.Process) error {
		m, err := p.Metrics(s.ctx)
		switch {
		case err != nil:
			return err
		case s.json:
			return s.printJSON(m)
		}
		return m.WritePrometheus(s.stdout)
	})
}

func serveConsole(s *session, flags *flag.FlagSet) func([]string) error {
	address := flags.String("listen", "127.0.0.1:0", "the loopback `address` to serve on; port 0 picks a free one")
	return func(operands []string) (err error) {
		var o console.Options
		if s.namesFile(operands) {
			o.File, err = load(s.ctx, operands[0], diag.Read)
		} else if o.Process, err = s.process(operands); err == nil {
			_, err = o.Process.Info(s.ctx)
		}
		if err != nil {
			return err
		}
		server, err := console.Listen(*address, o)
		if err != nil {
			return err
		}
		defer server.Close()
		err = s.print(map[string]string{"url": server.URL()}, func(p plain.Printer) {
			p.Printf("The console is at this address, until Ctrl+C. Whoever has the token can use it.\n%s\n", server.URL())
		})
		if err == nil {
			<-s.ctx.Done()
		}
		return err
	}
}
