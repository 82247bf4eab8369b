package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"
)

const (
	awkWords = `awk '{ for (i = 1; i <= NF; i++) print $i "\t1" }'`
	awkSums  = `awk '{ if ($1 "" != word) { if (n) print word "\t" n; word = $1 ""; n = 0 } n += $2 } END { if (n) print word "\t" n }'`
)

// streamingTrial is a Hadoop Streaming job, beside another way to the same lines.
type streamingTrial struct {
	workload
	// pipeline is a shell's, from $1 to $2. Without one, the rival is the built-in job.
	pipeline string
}

var streamingTrials = []streamingTrial{
	{workload: workload{name: "streaming-cat", job: "sort", data: randomLines, sizeBytes: 2e9, flags: []string{"-mapper", "cat", "-reducer", "cat"}}},
	{workload: workload{name: "streaming-awk", job: "wordcount", data: zipfText, sizeBytes: 2e8, flags: []string{"-mapper", awkWords, "-reducer", awkSums}},
		pipeline: awkWords + ` "$1" | LC_ALL=C sort | ` + awkSums + ` > "$2"`},
}

func streamingTrialNames() (names []string) {
	for _, trial := range streamingTrials {
		names = append(names, trial.name)
	}
	return names
}

// streamingJob runs on the cluster with a reducer for each core, as the built-in has.
type streamingJob struct {
	*onCluster
	flags []string
}

func (s streamingJob) run(ctx context.Context, _ workload, _ string) error {
	return s.command(ctx, slices.Concat([]string{"streaming", "-input", storedInput, "-output", storedOutput, "-numReduceTasks", strconv.Itoa(runtime.NumCPU())}, s.flags)...)
}

// collect takes off the tab that Hadoop adds to a line that has none.
func (s streamingJob) collect(ctx context.Context, output string) error {
	if err := s.onCluster.collect(ctx, output); err != nil {
		return err
	}
	parts, _ := filepath.Glob(filepath.Join(output, "part-*"))
	return execute(ctx, []string{"LC_ALL=C"}, "sed", append([]string{"-i", "s/\t$//"}, parts...)...)
}

type shellPipeline struct {
	onLocalFiles
	text string
}

func (*shellPipeline) processes() []int { return nil }

func (p *shellPipeline) run(ctx context.Context, _ workload, output string) error {
	if err := os.Mkdir(output, 0o755); err != nil {
		return err
	}
	return execute(ctx, []string{"TMPDIR=" + output}, "sh", "-c", p.text, "sh", p.input, filepath.Join(output, "part"))
}

func runStreamingTrials(ctx context.Context, arena *arena, table io.Writer) error {
	chosen := slices.DeleteFunc(slices.Clone(streamingTrials), func(trial streamingTrial) bool { return !slices.Contains(arena.workloads, trial.name) })
	if len(chosen) == 0 {
		return nil
	}
	cluster, err := arena.openCluster(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(table, "%d cores, %d mrnode node(s), best of %d. %s\n\n", runtime.NumCPU(), arena.nodes, arena.repeats, runtime.Version())
	printHeader(table)
	for _, trial := range chosen {
		w, rival := trial.workload, entry{"builtin", cluster}
		if trial.pipeline != "" {
			rival = entry{"shell", &shellPipeline{text: trial.pipeline}}
		}
		c := contest{entries: []entry{rival, {"streaming", streamingJob{cluster, w.flags}}}, repeats: arena.repeats, output: arena.path("output"), progress: os.Stderr}
		w.flags, w.sizeBytes = nil, int64(float64(w.sizeBytes)*arena.scale)
		input, err := w.data.file(arena.path("data"), w.sizeBytes, arena.seed)
		if err != nil {
			return fmt.Errorf("make the data of %s: %w", w.name, err)
		}
		best, err := c.run(ctx, w, input)
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		printRows(table, w.job+", "+humanize.Bytes(uint64(w.sizeBytes)), c.entries, best)
	}
	fmt.Fprintln(table)
	cluster.stop()
	return nil
}
