// Package replay runs one task of a job again on this machine, through the same
// runner as a node, and keeps what it writes.
package replay

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/mrnode/mrnode/shuffle"
	"github.com/mrnode/mrnode/store/fsys"
	"github.com/mrnode/mrnode/store/localfs"
	"github.com/mrnode/mrnode/tasks/machine"
	"github.com/mrnode/mrnode/tasks/runner"
	"github.com/mrnode/mrnode/tasks/spec"
)

// Options say which task to run, and what to change.
type Options struct {
	Plan spec.Plan
	Task spec.AttemptID
	// IsLocal means that the plan's files are on this machine, unless they are in S3.
	IsLocal bool
	// Read gives the bytes of all others.
	Read fsys.ReadFunc
	// MemoryBytes defaults to the job's setting, and else to one core's share.
	MemoryBytes int64
	// Program, if not nil, replaces the job's binary.
	Program io.Reader
	// SideFiles are local paths that replace the side files of the same names.
	SideFiles []string
	// Output is a folder that does not exist yet.
	Output string
	// Log gets what the task prints, as it does.
	Log io.Writer
	// MapDone, if not nil, hears how many of the maps that a reduce needs have run.
	MapDone func(done int)
}

// Result is what a task has made.
type Result struct {
	Counters spec.Counters
	// Files are names in Options.Output.
	Files []string
}

// MapOutputName is the file that shows what a map would have sent to the reducers.
const MapOutputName = "map-output"

// Check refuses a task that the plan does not have.
func Check(plan *spec.Plan, task spec.AttemptID) error {
	counts := map[spec.Kind]int{spec.Map: len(plan.Splits), spec.Reduce: plan.Job.Reducers()}
	if task.Task >= counts[task.Kind] {
		return spec.ErrBadRequest.Errorf("the job has no %s: it has %d maps and %d reduces, counted from 0", task.TaskName(), counts[spec.Map], counts[spec.Reduce])
	}
	return nil
}

type replay struct {
	Options
	files *files
	job   *runner.Job
	slots int
}

// Run leaves nothing if the task fails. See spec.CauseOf for its error.
func Run(ctx context.Context, options Options) (result Result, err error) {
	if err := Check(&options.Plan, options.Task); err != nil {
		return result, err
	}
	executable, err := os.Executable()
	if err != nil {
		return result, err
	}
	local, err := localfs.Open("local", options.Output)
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, local.Close()) }()
	r := &replay{Options: options, files: &files{local, options.Read, options.IsLocal}}
	if err := r.checkInput(ctx); err != nil {
		return result, err
	}
	if err := r.replaceFiles(ctx); err != nil {
		return result, err
	}
	cores, allBytes := runtime.GOMAXPROCS(0), machine.TaskMemoryBytes()
	r.MemoryBytes = cmp.Or(r.MemoryBytes, r.Plan.Job.Settings.TaskMemoryBytes, allBytes/int64(cores))
	r.slots = max(1, min(cores, int(allBytes/r.MemoryBytes)))
	children, err := runner.New(runner.Config{
		Slots: r.slots, MemoryBytes: int64(r.slots) * r.MemoryBytes, ScratchDirs: []string{filepath.Join(local.WorkDir(), "scratch")},
		IsForOneJob: true, Executable: executable, Files: r.files, Logger: slog.Default(),
	})
	if err != nil {
		return result, err
	}
	defer children.Close()
	r.job = children.Open(r.Plan.Job.ID)
	defer r.job.Close()
	return r.run(ctx)
}

func (r *replay) attempt(id spec.AttemptID) runner.Attempt {
	attempt := runner.Attempt{Assignment: spec.Assignment{ID: id}, Job: r.Plan.Job, MemoryBytes: r.MemoryBytes}
	if id.Kind == spec.Map {
		attempt.Split = r.Plan.Splits[id.Task]
	}
	return attempt
}

func (r *replay) run(ctx context.Context) (result Result, err error) {
	attempt := r.attempt(r.Task)
	if attempt.Log = r.Log; r.Task.Kind == spec.Reduce {
		if attempt.Maps, err = r.runMaps(ctx); err != nil {
			return result, err
		}
	}
	made, err := r.job.Run(ctx, attempt)
	if err != nil {
		return result, err
	}
	kept := map[string]fsys.Entry{}
	for _, file := range made.Files {
		kept[file.Name] = file.Entry
	}
	if made.MapOutput.Path != "" {
		if kept[MapOutputName], err = r.files.stage(ctx, func(w io.Writer) error { return writeAsText(w, made.MapOutput) }); err != nil {
			return result, err
		}
	}
	_, err = r.files.Publish(ctx, fsys.Publication{Record: fsys.Record{Job: r.Plan.Job.ID}, Dir: r.Output, Files: kept})
	return Result{Counters: made.Counters, Files: slices.Sorted(maps.Keys(kept))}, err
}

// writeAsText writes a line for each record: its reducer, and its key and value in quotes.
func writeAsText(to io.Writer, output shuffle.Output) error {
	file, err := os.Open(output.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewWriterSize(to, 256<<10)
	for partition, span := range output.Index {
		records := shuffle.ReadSpan(file, span)
		for records.Next() {
			fmt.Fprintf(lines, "%d\t%q\t%q\n", partition, records.Key(), records.Value())
		}
		if err := records.Err(); err != nil {
			return err
		}
	}
	return lines.Flush()
}
