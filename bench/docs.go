package main

import (
	"fmt"
	"html"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const tableBegins, tableEnds = "<!-- written by go run ./bench -all -docs docs -->\n", "<!-- end of the written part -->\n"

// writeDocs replaces the table in performance.md, and the chart beside it.
func writeDocs(folder string, results []result, count int) error {
	page := filepath.Join(folder, "performance.md")
	text, err := os.ReadFile(page)
	if err != nil {
		return err
	}
	before, rest, begins := strings.Cut(string(text), tableBegins)
	_, after, ends := strings.Cut(rest, tableEnds)
	if !begins || !ends {
		return fmt.Errorf("%s lacks the lines %q and %q", page, tableBegins, tableEnds)
	}
	if err := os.WriteFile(page, []byte(before+tableBegins+table(results, count)+tableEnds+after), 0o666); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, "performance.svg"), []byte(chart(results)), 0o666)
}

func table(results []result, count int) string {
	var b strings.Builder
	fmt.Fprintf(&b, "\nMeasured on %s, with %d runs of each side.\n", machine(), count)
	group := ""
	for _, r := range results {
		if g, _, _ := strings.Cut(r.name, "/"); g != group {
			group = g
			fmt.Fprintf(&b, "\n### %s\n\n| Workload | Unit | weft | Peers (ratio) | Target |\n|---|---|--:|---|---|\n", g)
		}
		label := fmt.Sprintf("`%s`: %s", r.name, r.about)
		for _, row := range r.rows() {
			fmt.Fprintf(&b, "| %s | %s | %v | %s | %s |\n", label, row.unit, row.weft, row.peerText(), strings.ReplaceAll(row.verdict, "MISSED", "**missed**"))
			label = ""
		}
	}
	return b.String() + "\n"
}

// chart draws each workload's first ratio to its best peer, on a logarithmic scale.
func chart(results []result) string {
	const width, rowHeight, top, parity, perDoubling = 860, 16, 44, 470, 60
	var rows []row
	for _, r := range results {
		// Workloads that compare weft's own settings have no side named weft.
		if all := r.rows(); r.sides[0].name == "weft" && len(all) > 0 && !math.IsInf(all[0].ratio(""), 0) {
			rows = append(rows, all[0])
		}
	}
	slices.SortStableFunc(rows, func(a, b row) int { return int(1000 * (b.ratio("") - a.ratio(""))) })
	height := top + rowHeight*len(rows) + 8
	var b strings.Builder
	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="11">`+"\n", width, height)
	fmt.Fprintf(&b, `<rect width="100%%" height="100%%" fill="white"/><text x="8" y="16" font-size="13">How many times better weft is than the best peer</text>`+"\n")
	for doublings := -2; doublings <= 5; doublings++ {
		x := parity + doublings*perDoubling
		fmt.Fprintf(&b, `<path d="M%d %dV%d" stroke="#ddd"/><text x="%d" y="%d" text-anchor="middle">%gx</text>`+"\n", x, top-4, height, x, top-8, math.Exp2(float64(doublings)))
	}
	for i, r := range rows {
		length, colour := perDoubling*min(max(math.Log2(r.ratio("")), -3), 5.5), "#2a7ab0"
		if length < 0 {
			colour = "#c8553d"
		}
		y := top + i*rowHeight
		fmt.Fprintf(&b, `<text x="8" y="%d">%s (%s)</text><rect x="%.0f" y="%d" width="%.0f" height="12" fill="%s"/><text x="%.0f" y="%d">%s</text>`+"\n",
			y+10, html.EscapeString(r.name), html.EscapeString(r.unit), parity+min(length, 0), y, math.Abs(length), colour, parity+max(length, 0)+4, y+10, number(r.ratio("")))
	}
	return b.String() + "</svg>\n"
}
