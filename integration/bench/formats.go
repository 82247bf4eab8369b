package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// formatBytes of sales, as CSV, are what each trial of a format reads.
const formatBytes = 500e6

// A formatTrial reads or writes the sales in one format. Those that read add them
// up by day, so that reading is nearly all of the work.
type formatTrial struct {
	name    string
	form    salesForm
	builtin string   // or else the job is integration/formatjob
	flags   []string // of `mrnode run`
	// duckJob is in peers/duckdb_formats.py. It is empty where DuckDB lacks the format.
	duckJob string
}

func sumOf(name string, form salesForm, duckJob string) formatTrial {
	return formatTrial{name: name, form: form, builtin: "sum", flags: []string{"--key", "day", "--value", "amount"}, duckJob: duckJob}
}

var formatTrials = []formatTrial{
	sumOf("read-csv", salesForm{suffix: ".csv", files: 1}, "sum-csv"),
	sumOf("read-gzip", salesForm{suffix: ".csv.gz", files: 1}, "sum-csv"),
	sumOf("read-gzip1000", salesForm{suffix: ".csv.gz", files: 1000}, "sum-csv"),
	sumOf("read-zstd", salesForm{suffix: ".csv.zst", files: 1}, "sum-csv"),
	sumOf("read-snappy", salesForm{suffix: ".csv.sz", files: 1}, ""),
	sumOf("read-bzip2", salesForm{suffix: ".csv.bz2", files: 1}, ""),
	sumOf("read-lzop", salesForm{suffix: ".csv.lzo", files: 1}, ""),
	{name: "read-structs", form: salesForm{suffix: ".csv", files: 1}, duckJob: "cents-csv"},
	{name: "read-json", form: salesForm{suffix: ".jsonl", files: 1}, flags: []string{"--read=json"}, duckJob: "cents-json"},
	{name: "read-parquet", form: salesForm{suffix: ".parquet", files: 1}, flags: []string{"--read=parquet"}, duckJob: "cents-parquet"},
	{name: "read-fixed", form: salesForm{suffix: ".bin", files: 1}, flags: []string{"--read=fixed"}},
	{name: "read-files", form: salesForm{suffix: ".csv", files: 1000}, flags: []string{"--read=files"}, duckJob: "count-files"},
	{name: "write-csv", form: salesForm{suffix: ".csv", files: 1}, flags: []string{"--write=csv"}, duckJob: "to-csv"},
	{name: "write-gzip", form: salesForm{suffix: ".csv", files: 1}, flags: []string{"--write=csv", "--compress=gzip"}, duckJob: "to-gzip"},
	{name: "write-zstd", form: salesForm{suffix: ".csv", files: 1}, flags: []string{"--write=csv", "--compress=zstd"}, duckJob: "to-zstd"},
	{name: "write-snappy", form: salesForm{suffix: ".csv", files: 1}, flags: []string{"--write=csv", "--compress=snappy"}},
	{name: "write-json", form: salesForm{suffix: ".csv", files: 1}, flags: []string{"--write=json"}, duckJob: "to-json"},
	{name: "write-parquet", form: salesForm{suffix: ".csv", files: 1}, flags: []string{"--write=parquet"}, duckJob: "to-parquet"},
	{name: "write-fixed", form: salesForm{suffix: ".csv", files: 1}, flags: []string{"--write=fixed"}},
	{name: "write-files", form: salesForm{suffix: ".csv", files: 1000}, flags: []string{"--write=files"}},
}

func formatTrialNames() (names []string) {
	for _, trial := range formatTrials {
		names = append(names, trial.name)
	}
	return names
}

// withJob is a peer that knows the workload's job by another name.
type withJob struct {
	contestant
	job string
}

func (p withJob) run(ctx context.Context, w workload, output string) error {
	w.job = p.job
	return p.contestant.run(ctx, w, output)
}

// runFormats leaves Spark out.
func runFormats(ctx context.Context, arena *arena, table io.Writer) error {
	chosen := slices.DeleteFunc(slices.Clone(formatTrials), func(trial formatTrial) bool { return !slices.Contains(arena.workloads, trial.name) })
	if len(chosen) == 0 {
		return nil
	}
	program := arena.path("formatjob")
	if err := execute(ctx, []string{"CGO_ENABLED=0"}, "go", "build", "-o", program, "github.com/mrnode/mrnode/integration/formatjob"); err != nil {
		return err
	}
	var entries []entry
	for _, name := range arena.engines {
		if engineOf(name) != "spark" {
			started, err := arena.start(ctx, name)
			if err != nil {
				return err
			}
			entries = append(entries, entry{name, started})
		}
	}
	sizeBytes := int64(formatBytes * arena.scale)
	fmt.Fprintf(table, "\nFormats of %s of CSV. %d cores, %d mrnode node(s), best of %d. %s\n\n",
		humanize.Bytes(uint64(sizeBytes)), runtime.NumCPU(), arena.nodes, arena.repeats, strings.Join(arena.versions(), ", "))
	printHeader(table)
	for _, trial := range chosen {
		input, err := trial.form.folder(ctx, arena.path("data"), sizeBytes, arena.seed)
		if errors.Is(err, exec.ErrNotFound) {
			fmt.Fprintf(os.Stderr, "%s is left out: %v\n", trial.name, err)
			continue
		}
		if err == nil {
			err = trial.run(ctx, arena, entries, cmp.Or(trial.builtin, program), input, table)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", trial.name, errors.Join(ctx.Err(), err))
		}
	}
	return nil
}

func (trial formatTrial) run(ctx context.Context, arena *arena, entries []entry, job, input string, table io.Writer) error {
	c := contest{repeats: arena.repeats, output: arena.path("output"), progress: os.Stderr}
	for _, e := range entries {
		if e.name != "duckdb" {
			c.entries = append(c.entries, e)
		} else if trial.duckJob != "" {
			c.entries = append(c.entries, entry{e.name, withJob{e.contestant, trial.duckJob}})
		}
	}
	if len(c.entries) == 0 {
		return nil
	}
	best, err := c.run(ctx, workload{name: trial.name, job: job, flags: trial.flags}, input)
	if err == nil {
		printRows(table, trial.name, c.entries, best)
	}
	return err
}
