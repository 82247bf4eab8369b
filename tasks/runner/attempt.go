package runner

import (
	"context"
	"os"

	"github.com/mrnode/mrnode/store/fsys"
	"github.com/mrnode/mrnode/tasks/container"
	"github.com/mrnode/mrnode/tasks/spec"
	"github.com/mrnode/mrnode/tasks/worker"
)

// Attempt is one run of a task, of any kind.
type Attempt struct {
	spec.Assignment
	Job         spec.Job
	MemoryBytes int64
	// Progress, if not nil, hears how far the attempt is.
	Progress func(fraction float64)
	// Maps is for a reduce.
	Maps container.MapOutputs
}

// Result is what an attempt made. Map output lasts until its Job is closed.
type Result struct {
	worker.Result
	// Output is the staged part file.
	Output fsys.Entry
}

func (a *Attempt) writesOutput() bool {
	return a.ID.Kind == spec.Reduce || a.ID.Kind == spec.Map && a.Job.MapOnly
}

// Run runs an attempt until it ends, or ctx does.
func (j *Job) Run(ctx context.Context, attempt Attempt) (result Result, err error) {
	files := j.runner.config.Files
	services := container.Services{Files: files, Progress: attempt.Progress, Maps: attempt.Maps}
	if !attempt.writesOutput() {
		result.Result, err = j.runInChild(ctx, &attempt, services)
		return result, err
	}
	staging, err := files.Stage(ctx, j.id)
	if err != nil {
		return result, err
	}
	defer staging.Abort()
	services.Output = staging
	if result.Result, err = j.runInChild(ctx, &attempt, services); err == nil {
		result.Output, err = staging.Finish()
	}
	return result, err
}

func (j *Job) runInChild(ctx context.Context, attempt *Attempt, services container.Services) (result worker.Result, err error) {
	task := worker.Task{Assignment: attempt.Assignment, Job: attempt.Job, Dir: j.newDir(attempt.ID.String()), MemoryBytes: attempt.MemoryBytes}
	if err := os.MkdirAll(task.Dir, 0o700); err != nil {
		return result, err
	}
	defer func() {
		if err != nil || result.MapOutput.Path == "" {
			_ = os.RemoveAll(task.Dir)
		}
	}()
	c, err := j.takeChild(ctx, attempt)
	if err != nil {
		return result, err
	}
	defer j.runner.releaseChild(c)
	return c.Run(ctx, task, services)
}
