package main

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/cpuid/v2"

	"github.com/weft/weft/bench/measure"
)

type column struct{ side, unit string }

// A result is every sample of one workload.
type result struct {
	workload
	units   []string // in the order of reporting
	samples map[column][]float64
}

func (r *result) add(c column, value float64) {
	if !slices.Contains(r.units, c.unit) {
		r.units = append(r.units, c.unit)
	}
	r.samples[c] = append(r.samples[c], value)
}

// A figure sums up one side's samples in one unit.
type figure struct {
	side           string
	median, spread float64 // spread is half the range, over the median
	ratio          float64 // to weft's
}

func (f figure) String() string { return fmt.Sprintf("%s ±%.0f%%", number(f.median), 100*f.spread) }

// A row is a workload's figures in one unit.
type row struct {
	name, unit string
	weft       figure
	peers      []figure
	verdict    string
}

func (r *result) rows() (rows []row) {
	for _, unit := range r.units {
		row := row{name: r.name, unit: unit}
		for i, s := range r.sides {
			values := r.samples[column{s.name, unit}]
			if len(values) == 0 {
				continue
			}
			f := figure{side: s.name, median: measure.Median(values)}
			if f.median != 0 {
				f.spread = (slices.Max(values) - slices.Min(values)) / 2 / math.Abs(f.median)
			}
			if i == 0 {
				row.weft = f
				continue
			}
			if f.ratio = 1; f.median != row.weft.median {
				f.ratio = f.median / row.weft.median
			}
			row.peers = append(row.peers, f)
		}
		row.verdict = row.judge(r.targets)
		rows = append(rows, row)
	}
	return rows
}

// ratio is that to the named peer, or to the best. It is +Inf if there is none.
func (r row) ratio(peer string) float64 {
	least := math.Inf(1)
	for _, f := range r.peers {
		if peer == "" || peer == f.side {
			least = min(least, f.ratio)
		}
	}
	return least
}

func (r row) judge(targets []target) string {
	var verdicts []string
	for _, t := range targets {
		ran := slices.ContainsFunc(r.peers, func(f figure) bool { return t.peer == "" || t.peer == f.side })
		if t.unit != r.unit || t.ratio != 0 && !ran {
			continue
		}
		aim, met := r.meets(t)
		if met {
			verdicts = append(verdicts, aim+": met")
		} else {
			verdicts = append(verdicts, aim+": MISSED")
		}
	}
	return strings.Join(verdicts, "; ")
}

func (r row) meets(t target) (aim string, met bool) {
	aim, met = "at most "+number(t.most), r.weft.median <= t.most
	if t.ratio != 0 {
		aim, met = strings.TrimSpace(fmt.Sprintf("%.3gx %s", t.ratio, t.peer)), r.ratio(t.peer) >= t.ratio
	}
	if t.or != nil {
		otherAim, otherMet := r.meets(*t.or)
		return aim + " or " + otherAim, met || otherMet
	}
	return aim, met
}

func (r row) peerText() string {
	var texts []string
	for _, f := range r.peers {
		texts = append(texts, fmt.Sprintf("%s %v (%sx)", f.side, f, number(f.ratio)))
	}
	return strings.Join(texts, ", ")
}

func (r *result) print(w io.Writer) {
	for _, row := range r.rows() {
		line := fmt.Sprintf("%-34s %-11s %s %-12v %-30s %s", row.name, row.unit, r.sides[0].name, row.weft, row.peerText(), row.verdict)
		fmt.Fprintln(w, strings.TrimRight(line, " "))
	}
}

// number gives three significant digits, or all those before the point.
func number(v float64) string {
	if math.Abs(v) >= 99.5 {
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	return strconv.FormatFloat(v, 'g', 3, 64)
}

func machine() string {
	return fmt.Sprintf("%s, %d cores, %s/%s, %s", cpuid.CPU.BrandName, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version())
}

func benchstatText(results []result) []byte {
	var out bytes.Buffer
	fmt.Fprintf(&out, "goos: %s\ngoarch: %s\ncpu: %s\n", runtime.GOOS, runtime.GOARCH, cpuid.CPU.BrandName)
	for _, r := range results {
		for _, s := range r.sides {
			for _, unit := range r.units {
				for _, value := range r.samples[column{s.name, unit}] {
					fmt.Fprintf(&out, "Benchmark%s%s/side=%s 1 %v %s\n", strings.ToUpper(r.name[:1]), r.name[1:], s.name, value, unit)
				}
			}
		}
	}
	return out.Bytes()
}
