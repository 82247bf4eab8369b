package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/dustin/go-humanize"
)

//go:embed testdata/plain.go
var plainSource []byte

// A plainTrial is a job of testdata/plain.go, and the workload of the matching built-in.
type plainTrial struct{ name, rival string }

var plainTrials = []plainTrial{
	{"plain-wordcount", "wordcount"}, {"plain-uncombined", "wordcount"}, {"plain-sort", "sort"}, {"plain-grep", "grep"}, {"plain-sum", "sum"},
}

func userTrialNames() (names []string) {
	for _, trial := range plainTrials {
		names = append(names, trial.name)
	}
	for _, trial := range exampleTrials {
		names = append(names, "example-"+trial.name)
	}
	return names
}

// usersJob runs a user's program in place of the workload's built-in.
type usersJob struct {
	*onCluster
	program string
}

func (u usersJob) run(ctx context.Context, w workload, output string) error {
	w.job, w.flags = u.program, append(slices.Clip(w.flags), "--job", w.name)
	return u.onCluster.run(ctx, w, output)
}

// buildPlain does as a user would, outside the repository.
func buildPlain(ctx context.Context, mrnode, dir string) (program string, err error) {
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := execute(ctx, nil, mrnode, "new", dir); err != nil {
		return "", err
	}
	if err := os.WriteFile(filepath.Join(dir, "main.go"), plainSource, 0o644); err != nil {
		return "", err
	}
	return filepath.Join(dir, "job"), buildJobs(ctx, "-C", dir, "-o", "job")
}

// buildJobs has the flags with which `mrnode run` builds a folder.
func buildJobs(ctx context.Context, args ...string) error {
	return execute(ctx, []string{"CGO_ENABLED=0", `GOFLAGS=-buildvcs=false "-ldflags=-s -w"`}, "go", append([]string{"build"}, args...)...)
}

func runPlainTrials(ctx context.Context, arena *arena, table io.Writer) error {
	chosen := slices.DeleteFunc(slices.Clone(plainTrials), func(trial plainTrial) bool { return !slices.Contains(arena.workloads, trial.name) })
	if len(chosen) == 0 {
		return nil
	}
	cluster, err := arena.openCluster(ctx)
	if err != nil {
		return err
	}
	defer cluster.stop()
	program, err := buildPlain(ctx, cluster.binary, arena.path("plain"))
	if err != nil {
		return err
	}
	c := contest{entries: []entry{{"builtin", cluster}, {"plain", usersJob{cluster, program}}}, repeats: arena.repeats, output: arena.path("output"), progress: os.Stderr}
	fmt.Fprintf(table, "\nA user's own jobs. %d cores, %d mrnode node(s), best of %d. %s\n\n", runtime.NumCPU(), arena.nodes, arena.repeats, runtime.Version())
	printHeader(table)
	for _, trial := range chosen {
		w := workloads[slices.IndexFunc(workloads, func(w workload) bool { return w.name == trial.rival })]
		w.name, w.sizeBytes = trial.name, int64(float64(w.sizeBytes)*arena.scale)
		input, err := w.data.file(arena.path("data"), w.sizeBytes, arena.seed)
		var best []usage
		if err == nil {
			best, err = c.run(ctx, w, input)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, errors.Join(ctx.Err(), err))
		}
		printRows(table, w.name+", "+humanize.Bytes(uint64(w.sizeBytes)), c.entries, best)
	}
	return nil
}
