// Bench runs each workload on weft and on its peers, interleaved and each time in a
// fresh process, and prints the medians and their ratios.
//
//	go run ./bench [-run regexp] [-count n] [-all] [-list] [-benchstat file] [-docs folder]
package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/weft/weft"
)

const sideTimeout = 5 * time.Minute

func main() {
	var (
		filter    = flag.String("run", "", "run only the workloads that match this `regexp`")
		count     = flag.Int("count", 3, "processes for each side")
		all       = flag.Bool("all", false, "include the slow workloads")
		list      = flag.Bool("list", false, "list the workloads")
		benchstat = flag.String("benchstat", "", "also write every sample to this `file`, for benchstat -col /side")
		docs      = flag.String("docs", "", "write the table and the chart into this `folder`")
		child     = flag.String("side", "", "run one `workload:side` in this process, as for profiling")
		profile   = flag.String("cpuprofile", "", "with -side, write a CPU profile to this `file`")
	)
	flag.Parse()
	err := func() error {
		if *child != "" {
			return runSide(*child, *profile)
		}
		chosen, err := choose(*filter, *all || *list)
		if err != nil {
			return err
		}
		if *count < 1 || flag.NArg() > 0 {
			return fmt.Errorf("want a positive -count, and no arguments besides flags")
		}
		if *docs != "" && len(chosen) < len(workloads) {
			return fmt.Errorf("-docs replaces the whole table, so it needs -all and no -run")
		}
		if *list {
			for _, w := range chosen {
				fmt.Printf("%-36s %s\n", w.name, w.about)
			}
			return nil
		}
		return compare(chosen, *count, *benchstat, *docs)
	}()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func choose(filter string, all bool) ([]workload, error) {
	pattern, err := regexp.Compile("(?i)" + strings.TrimSpace(filter))
	if err != nil {
		return nil, fmt.Errorf("-run: %w", err)
	}
	chosen := slices.DeleteFunc(slices.Clone(workloads), func(w workload) bool {
		return !pattern.MatchString(w.name) || w.slow && !all && filter == ""
	})
	if len(chosen) == 0 {
		return nil, fmt.Errorf("no workload matches %q; -list shows them", filter)
	}
	return chosen, nil
}

// compare goes on past a side that fails, so that a long run is not lost, and reports it at the end.
func compare(chosen []workload, count int, benchstat, docs string) error {
	scratch, err := os.MkdirTemp("", "weft-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	fmt.Printf("engine %v; %s; lower is better, and the ratio is the peer's figure over weft's\n\n", weft.Engine(), machine())
	var (
		results  []result
		failures []error
	)
	for i, w := range chosen {
		r := result{workload: w, samples: map[column][]float64{}}
		failed := map[string]bool{}
		for round := range count {
			for _, s := range w.sides {
				if failed[s.name] {
					continue
				}
				progress("[%d/%d] %s: %s, run %d of %d", i+1, len(chosen), w.name, s.name, round+1, count)
				if err := r.sample(s, scratch); err != nil {
					failed[s.name] = true
					failures = append(failures, fmt.Errorf("%s on %s: %w", w.name, s.name, err))
				}
			}
		}
		progress("")
		if !failed[w.sides[0].name] {
			r.print(os.Stdout)
			results = append(results, r)
		}
	}
	if benchstat != "" {
		failures = append(failures, os.WriteFile(benchstat, benchstatText(results), 0o666))
	}
	if docs != "" {
		failures = append(failures, writeDocs(docs, results, count))
	}
	return errors.Join(failures...)
}

// progress overwrites the last line of a terminal.
func progress(format string, args ...any) {
	if info, err := os.Stderr.Stat(); err == nil && info.Mode()&os.ModeCharDevice != 0 {
		fmt.Fprintf(os.Stderr, "\r\x1b[K"+format, args...)
	}
}

var leftOut = map[*program]bool{}

// sample runs one side once, and adds its figures to r.
func (r *result) sample(s side, scratch string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	command := []string{self, "-side", r.name + ":" + s.name}
	if s.program != nil {
		if command, err = s.program.prepare(scratch); err != nil {
			if s.name == r.sides[0].name {
				return err
			}
			if !leftOut[s.program] {
				leftOut[s.program] = true
				progress("")
				fmt.Printf("(%s is left out: %v)\n", s.name, err)
			}
			return nil
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), sideTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, command[0], slices.Concat(command[1:], s.args)...)
	cmd.Env, cmd.Stderr = r.environment(s), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return err
	}
	for line := range bytes.Lines(out) {
		var value float64
		var unit string
		if _, err := fmt.Sscan(string(line), &value, &unit); err != nil {
			return fmt.Errorf("unexpected output %q", line)
		}
		r.add(column{s.name, unit}, value)
	}
	return nil
}
