package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
)

// The report is a Markdown table, to be pasted into the docs as it stands.
const reportRow = "| %-18s | %-15s | %8s | %8s | %11s | %7s |\n"

func printHeader(out io.Writer) {
	fmt.Fprintf(out, reportRow, "Work", "Engine", "Seconds", "CPU s", "Peak memory", "Ratio")
	fmt.Fprintln(out, "|---|---|--:|--:|--:|--:|")
}

// printRows gives each entry's time as a multiple of the first's. Of entries
// named ENGINE-API, only the engine's fastest gets a ratio: that is the one to beat.
func printRows(out io.Writer, work string, entries []entry, best []usage) {
	for i, e := range entries {
		ratio := fmt.Sprintf("%.2fx", best[i].elapsed.Seconds()/best[0].elapsed.Seconds())
		for j, other := range entries {
			if engineOf(other.name) == engineOf(e.name) && best[j].elapsed < best[i].elapsed {
				ratio = ""
			}
		}
		memory := "" // the run ended before the first sample
		if best[i].peakBytes > 0 {
			memory = humanize.IBytes(uint64(best[i].peakBytes))
		}
		fmt.Fprintf(out, reportRow, work, e.name, fmt.Sprintf("%.3f", best[i].elapsed.Seconds()),
			fmt.Sprintf("%.2f", best[i].cpu.Seconds()), memory, ratio)
	}
}

func engineOf(name string) string {
	engine, _, _ := strings.Cut(name, "-")
	return engine
}
