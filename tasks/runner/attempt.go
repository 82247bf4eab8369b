package runner

import (
	"cmp"
	"context"
	"io"
	"os"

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
	// Status, if not nil, hears what the task says that it is doing.
	Status func(text string)
	// Log, if not nil, gets all that the attempt prints, before Run returns.
	Log io.Writer
	// Maps is for a reduce.
	Maps container.MapOutputs
}

// Result is what an attempt made. Map output lasts until its Job is closed.
type Result struct {
	worker.Result
	Files []spec.OutputFile
}

func (j *Job) run(ctx context.Context, attempt Attempt) (Result, error) {
	outputs := j.newOutputs(ctx)
	result, err := j.runInChild(ctx, &attempt, container.Services{
		Files: j.runner.config.Files, Outputs: outputs,
		Progress: attempt.Progress, Status: attempt.Status, Log: attempt.Log, Maps: attempt.Maps,
	})
	files, stagingErr := outputs.finish()
	return Result{result, files}, cmp.Or(err, stagingErr)
}

func (j *Job) runInChild(ctx context.Context, attempt *Attempt, services container.Services) (result worker.Result, err error) {
	task := worker.Task{Assignment: attempt.Assignment, Job: attempt.Job, Dir: j.newDir(attempt.ID.String()), MemoryBytes: attempt.MemoryBytes}
	task.WorkDir = task.Dir + "/work"
	if err := os.MkdirAll(task.WorkDir, 0o700); err != nil {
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
