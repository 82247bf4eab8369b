package tasks

import (
	"context"
	"fmt"
	"time"

	"github.com/mrnode/mrnode/store/fsys"
	"github.com/mrnode/mrnode/tasks/spec"
)

// PlanFile returns the stored spec.Plan of a job's current stage, for a replay.
func (s *Service) PlanFile(ctx context.Context, job string) (fsys.Entry, error) {
	r, err := s.readRecord(ctx, job)
	switch {
	case err != nil:
		return fsys.Entry{}, err
	case r.Plan == nil && !r.Status.State.Ended():
		return fsys.Entry{}, fmt.Errorf("job %s is still being submitted", job)
	case r.Plan == nil || r.Status.State.Ended() && (r.Status.State != spec.Failed || time.Since(r.Status.Ended) > spec.ReplayRetention):
		return fsys.Entry{}, fmt.Errorf("job %s cannot be replayed: its program is kept while a job runs, and for a day after it has failed", job)
	}
	return *r.Plan, nil
}

// Plan returns the plan of a local job, and the folder of the files that end with it.
func (l *Local) Plan(ctx context.Context, job string) (_ spec.Plan, workDir string, err error) {
	file, err := l.PlanFile(ctx, job)
	if err != nil {
		return spec.Plan{}, "", err
	}
	p, err := l.readPlan(ctx, file)
	return spec.Plan{Job: p.Job, Splits: p.Splits}, l.files.WorkDir(), err
}
