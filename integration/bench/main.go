// Bench times mrnode beside Spark and DuckDB, on the same cores and the same
// seeded data, and checks that all their outputs agree. Run it in a clone:
//
//	go run ./integration/bench --python PYTHON_WITH_PYSPARK_AND_DUCKDB
//
// mrnode is timed as the whole `mrnode run` command, with default settings, on a
// running cluster that holds the input. The peers read plain files, in sessions
// that are already started. Each figure is from the fastest of the repeats. CPU
// and memory are those of all of a contestant's processes; memory is sampled, and
// a session's includes what it kept from earlier runs.
//
// The store's trials need no peers, and --workloads chooses them too:
//
//	file-1  put and get of 2 GB on one node, beside cp and sync; get is followed by sync
//	file-3  that put on three nodes, beside three such copies
//	tree-3  put and get of Go's source on three nodes, beside one cp -r and sync
//	scale   a million files on one node; the memory is the node's peak since its start
//	webhdfs 1 MB and 1 GB through curl, beside put and get
//	s3      grep and cp of 1 MB and 1 GB in S3, beside a parallel download by curl; needs --weed
//
// The name "file" stands for the first two, "jobs" for all jobs, and "store" for these six.
//
// "streaming" is -mapper cat -reducer cat on 2 GB beside the built-in sort, and a
// word count in awk on 200 MB beside awk | LC_ALL=C sort | awk. It needs no peers.
// "plain" is each built-in beside a user's first try at it, and "example" each program of examples/.
// "formats" reads and writes each file format beside DuckDB; "read" and "write" are its halves.
// "failover" times how soon a job has a new leader, after each kind of fault, on at least 3 nodes.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
)

type settings struct {
	workloads, engines []string
	scale              float64
	nodes, repeats     int
	seed               uint64
	dir, python, weed  string
	timeout            time.Duration
}

var engineNames = []string{"mrnode", "local", "spark-dataframe", "spark-rdd", "duckdb"}

func main() {
	s, err := parseFlags()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	if err := run(s); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parseFlags() (s settings, err error) {
	var workloadNames []string
	for _, w := range workloads {
		workloadNames = append(workloadNames, w.name)
	}
	var trialNames []string
	for _, trial := range storeTrials {
		trialNames = append(trialNames, trial.name)
	}
	jobs, store := strings.Join(workloadNames, ","), strings.Join(trialNames, ",")
	formats := strings.Join(formatTrialNames(), ",")
	chosenWorkloads := flag.String("workloads", "jobs,streaming,plain,example,formats,store,"+failoverName,
		"what to run, of jobs ("+jobs+"), streaming ("+strings.Join(streamingTrialNames(), ",")+"), plain and example ("+strings.Join(userTrialNames(), ",")+"), formats ("+formats+"), store ("+store+") and "+failoverName)
	chosenEngines := flag.String("engines", "mrnode,spark,duckdb", "who runs it, of "+strings.Join(engineNames, ", ")+
		"; spark is both of its kinds, local is mrnode run --local, and ratios are to the first")
	flag.Float64Var(&s.scale, "scale", 1, "multiplies the size of each input but the tiny one and Go's source")
	flag.IntVar(&s.nodes, "nodes", 1, "nodes in mrnode's cluster, all on this machine")
	flag.IntVar(&s.repeats, "repeats", 3, "runs of each contestant, of which the fastest counts")
	flag.Uint64Var(&s.seed, "seed", 1, "of the data")
	flag.StringVar(&s.dir, "dir", filepath.Join(os.TempDir(), "mrnode-bench"), "work folder, on a real disk; data is kept there between runs")
	flag.StringVar(&s.python, "python", "python3", "a Python that has pyspark and duckdb; Spark also needs java")
	flag.StringVar(&s.weed, "weed", "weed", "the program of SeaweedFS, which is the S3 of the trial s3")
	flag.DurationVar(&s.timeout, "timeout", 2*time.Hour, "limit on the whole benchmark")
	flag.Parse()

	if flag.NArg() > 0 || s.scale <= 0 || s.nodes < 1 || s.repeats < 1 {
		return s, errors.New("there are no arguments, and --scale, --nodes and --repeats must be above 0; see --help")
	}
	if s.workloads, err = choose(strings.NewReplacer("jobs", jobs, "formats", formats, "store", store).Replace(*chosenWorkloads),
		slices.Concat(workloadNames, streamingTrialNames(), userTrialNames(), formatTrialNames(), trialNames, []string{failoverName})); err != nil {
		return s, err
	}
	if s.engines, err = choose(*chosenEngines, engineNames); err != nil {
		return s, err
	}
	s.dir, err = filepath.Abs(s.dir)
	return s, err
}

// choose returns the known names that a list gives, in full or by their engine.
func choose(list string, known []string) ([]string, error) {
	var chosen []string
	for name := range strings.SplitSeq(list, ",") {
		matches := slices.DeleteFunc(slices.Clone(known), func(k string) bool { return k != name && engineOf(k) != name })
		if len(matches) == 0 {
			return nil, fmt.Errorf("%q is unknown; choose from %s", name, strings.Join(known, ", "))
		}
		chosen = append(chosen, matches...)
	}
	return chosen, nil
}

func run(s settings) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()

	arena, err := openArena(s)
	if err != nil {
		return err
	}
	defer func() { arena.close(err != nil) }()

	// The tables are printed whole at the end, below the progress, and after a failure too.
	var tables strings.Builder
	defer func() { fmt.Print(tables.String()) }()
	// The store comes first, while no peer's session holds memory.
	if err := runStoreTrials(ctx, arena, &tables); err != nil {
		return err
	}
	if slices.Contains(s.workloads, failoverName) {
		if err := runFailover(ctx, arena, &tables); err != nil {
			return fmt.Errorf("%s: %w", failoverName, err)
		}
	}
	if err := runStreamingTrials(ctx, arena, &tables); err != nil {
		return err
	}
	if err := runPlainTrials(ctx, arena, &tables); err != nil {
		return err
	}
	if err := runExampleTrials(ctx, arena, &tables); err != nil {
		return err
	}
	if err := runJobs(ctx, arena, &tables); err != nil {
		return err
	}
	return runFormats(ctx, arena, &tables)
}

func runStoreTrials(ctx context.Context, arena *arena, table io.Writer) error {
	chosen := slices.DeleteFunc(slices.Clone(storeTrials), func(trial storeTrial) bool { return !slices.Contains(arena.workloads, trial.name) })
	if len(chosen) == 0 {
		return nil
	}
	fmt.Fprintf(table, "%d cores, best of %d. %s\n\n", runtime.NumCPU(), arena.repeats, runtime.Version())
	printHeader(table)
	for _, trial := range chosen {
		if err := arena.runStoreTrial(ctx, trial, table); err != nil {
			return fmt.Errorf("%s: %w", trial.name, errors.Join(ctx.Err(), err))
		}
	}
	fmt.Fprintln(table)
	arena.cluster.stop()
	return nil
}

func runJobs(ctx context.Context, arena *arena, table io.Writer) error {
	s := arena.settings
	chosen := slices.DeleteFunc(slices.Clone(workloads), func(w workload) bool { return !slices.Contains(s.workloads, w.name) })
	if len(chosen) == 0 {
		return nil
	}
	c := contest{repeats: s.repeats, output: arena.path("output"), progress: os.Stderr}
	for _, name := range s.engines {
		started, err := arena.start(ctx, name)
		if err != nil {
			return err
		}
		c.entries = append(c.entries, entry{name, started})
	}
	fmt.Fprintf(table, "%d cores, %d mrnode node(s), best of %d. %s\n\n", runtime.NumCPU(), s.nodes, s.repeats, strings.Join(arena.versions(), ", "))
	printHeader(table)
	for _, w := range chosen {
		if !w.unscaled {
			w.sizeBytes = int64(float64(w.sizeBytes) * s.scale)
		}
		input, err := w.data.file(arena.path("data"), w.sizeBytes, s.seed)
		if err != nil {
			return fmt.Errorf("make the data of %s: %w", w.name, err)
		}
		best, err := c.run(ctx, w, input)
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, errors.Join(ctx.Err(), err))
		}
		printRows(table, w.job+", "+humanize.Bytes(uint64(w.sizeBytes)), c.entries, best)
	}
	return nil
}
