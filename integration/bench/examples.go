package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
)

// An exampleTrial is a program of examples/. It has no rival; the integration tests check its results.
type exampleTrial struct {
	name   string
	inputs []exampleInput
}

type exampleInput struct {
	data      dataset
	sizeBytes int64
}

var exampleTrials = []exampleTrial{
	{"wordcount", []exampleInput{{zipfText, 1e9}}},
	{"invertedindex", []exampleInput{{zipfText, 1e9}, {zipfText, 2e8}}},
	{"sessions", []exampleInput{{dataset{"requests", requestLines}, 1e9}}},
	{"join", []exampleInput{{dataset{"customers", customerRows}, 22 * customers}, {sales, 1e9}}},
	{"topk", []exampleInput{{zipfText, 1e9}}},
	{"pagerank", []exampleInput{{dataset{"links", linkLines}, 1e8}}},
}

const pageRankRounds = "5"

// requestLines has 10 requests a second, from 100,000 users.
func requestLines(random *rand.Rand) lineMaker {
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	return func(out []byte, number int) []byte {
		out = start.Add(time.Duration(number/10)*time.Second).AppendFormat(out, time.RFC3339)
		return fmt.Appendf(out, " user%d /page/%d", random.IntN(100_000), random.IntN(10_000))
	}
}

// customerRows has the ids of salesRows, in 22 bytes each.
func customerRows(random *rand.Rand) lineMaker {
	return func(out []byte, number int) []byte {
		if number == 0 {
			return append(out, "id,country"...)
		}
		return fmt.Appendf(out, "user%d,country%02d", 1_000_000+number-1, random.IntN(100))
	}
}

// linkLines gives each page 10 links, mostly to the first pages.
func linkLines(random *rand.Rand) lineMaker {
	return func(out []byte, number int) []byte {
		return fmt.Appendf(out, "p%d p%d", number/10, int(math.Pow(float64(2+number/10), random.Float64())))
	}
}

func runExampleTrials(ctx context.Context, arena *arena, table io.Writer) error {
	chosen := slices.DeleteFunc(slices.Clone(exampleTrials), func(trial exampleTrial) bool { return !slices.Contains(arena.workloads, "example-"+trial.name) })
	if len(chosen) == 0 {
		return nil
	}
	cluster, err := arena.openCluster(ctx)
	if err != nil {
		return err
	}
	defer cluster.stop()
	if err := buildJobs(ctx, "-o", arena.path("examples")+"/", "github.com/mrnode/mrnode/examples/..."); err != nil {
		return err
	}
	fmt.Fprintf(table, "\nThe examples, with %s rounds of pagerank. %d cores, %d mrnode node(s), best of %d. %s\n\n",
		pageRankRounds, runtime.NumCPU(), arena.nodes, arena.repeats, runtime.Version())
	printHeader(table)
	for _, trial := range chosen {
		if err := trial.run(ctx, arena, table); err != nil {
			return fmt.Errorf("example-%s: %w", trial.name, errors.Join(ctx.Err(), err))
		}
	}
	return nil
}

func (trial exampleTrial) run(ctx context.Context, arena *arena, table io.Writer) error {
	cluster, program := arena.cluster, arena.path("examples", trial.name)
	paths, totalBytes, err := trial.load(ctx, arena)
	if err != nil {
		return err
	}
	paths = append(paths, storedOutput)
	run := func() error { return cluster.command(ctx, append([]string{"run", program}, paths...)...) }
	if trial.name == "pagerank" {
		flags := []string{"--job", arena.path("examples", "round"), "--rounds", pageRankRounds, "--tolerance", "0"}
		run = func() error { return execute(ctx, cluster.environment(), program, append(flags, paths...)...) }
	}
	var best usage
	for round := range arena.repeats {
		syscall.Sync()
		if err := cluster.warm(); err != nil {
			return err
		}
		used, err := measure(nil, run)
		if err == nil {
			err = cluster.command(ctx, "fs", "rm", "-r", "-skipTrash", storedOutput)
		}
		if err != nil {
			return err
		}
		fmt.Fprintf(os.Stderr, "example-%s, run %d of %d: %.3f s\n", trial.name, round+1, arena.repeats, used.elapsed.Seconds())
		if round == 0 || used.elapsed < best.elapsed {
			best = used
		}
	}
	printRow(table, trial.name+", "+humanize.Bytes(uint64(totalBytes)), "mrnode", best, "")
	return nil
}

// load puts the inputs on a new cluster.
func (trial exampleTrial) load(ctx context.Context, arena *arena) (paths []string, totalBytes int64, err error) {
	if err := arena.cluster.restartEmpty(ctx, arena.nodes); err != nil {
		return nil, 0, err
	}
	for i, input := range trial.inputs {
		sizeBytes, path := int64(float64(input.sizeBytes)*arena.scale), fmt.Sprint(storedInput, i)
		file, err := input.data.file(arena.path("data"), sizeBytes, arena.seed)
		if err == nil {
			err = arena.cluster.command(ctx, "fs", "put", file, path)
		}
		if err != nil {
			return nil, 0, err
		}
		paths, totalBytes = append(paths, path), totalBytes+sizeBytes
	}
	return paths, totalBytes, nil
}
