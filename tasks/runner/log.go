package runner

import (
	"context"

	"github.com/mrnode/mrnode/tasks/spec"
)

// Run runs an attempt until it ends, or ctx does, and keeps what it prints. See
// spec.CauseOf for its error.
func (j *Job) Run(ctx context.Context, attempt Attempt) (result Result, err error) {
	if logs := j.runner.config.Logs; logs != nil {
		log := logs.Begin(j.id, spec.LogID{Stage: attempt.Job.Stage, Attempt: attempt.ID})
		defer func() { log.End(err == nil) }()
		attempt.Log = log
	}
	result, err = j.run(ctx, attempt)
	if cause := spec.CauseOf(err); cause != nil {
		cause.MemoryBytes = attempt.MemoryBytes
		err = cause.Wrap(err)
	}
	return result, err
}
