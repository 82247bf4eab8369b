package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
)

// The report is a Markdown table, to be pasted into the docs as it stands.
const reportRow = "| %-21s | %-15s | %8s | %8s | %11s | %7s |\n"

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
		printRow(out, work, e.name, best[i], ratio)
	}
}

func printRow(out io.Writer, work, engine string, used usage, ratio string) {
	memory := "" // the run ended before the first sample
	if used.peakBytes > 0 {
		memory = humanize.IBytes(uint64(used.peakBytes))
	}
	fmt.Fprintf(out, reportRow, work, engine, fmt.Sprintf("%.3f", used.elapsed.Seconds()), fmt.Sprintf("%.2f", used.cpu.Seconds()), memory, ratio)
}

func engineOf(name string) string {
	engine, _, _ := strings.Cut(name, "-")
	return engine
}
