package tasktracker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mrnode/mrnode/tasks/runner"
	"github.com/mrnode/mrnode/tasks/spec"
	"github.com/mrnode/mrnode/tasks/worker"
)

// attempt is one run of a task here. The tracker's mutex guards it.
type attempt struct {
	serial uint64
	ctx    context.Context
	stop   context.CancelCauseFunc
	report spec.Report
	// awaiting counts a reduce's open requests for more map outputs.
	awaiting int
}

func (t *Tracker) start(j *job, assignment spec.Assignment) {
	t.serial++
	a := &attempt{serial: t.serial, report: spec.Report{ID: assignment.ID}}
	a.ctx, a.stop = context.WithCancelCause(j.ctx)
	j.attempts = append(j.attempts, a)
	j.running++
	task := runner.Attempt{Assignment: assignment, Job: *j.spec, MemoryBytes: j.memoryBytes, Progress: func(fraction float64) {
		t.mu.Lock()
		defer t.mu.Unlock()
		a.report.Progress = fraction
	}}
	if task.ID.Kind == spec.Reduce {
		task.Maps = &reduceInput{tracker: t, job: j, attempt: a, partition: task.ID.Task}
	}
	j.active.Go(func() {
		defer a.stop(nil)
		began := time.Now()
		result, err := j.runs.Run(a.ctx, task)
		isExcused := errors.Is(err, worker.ErrInputLost) || t.waitOutOutage(a.ctx, j, began, err)

		t.mu.Lock()
		defer t.mu.Unlock()
		switch report := &a.report; {
		case err == nil:
			report.Outcome, report.Counters, report.Files, report.Digest = spec.AttemptSucceeded, result.Counters, result.Files, result.InputDigest
			if task.ID.Kind == spec.Map && !task.Job.MapOnly {
				report.Digest, j.ownOutputs[task.ID] = result.MapOutput.Digest, result.MapOutput
			}
		case isExcused || a.ctx.Err() != nil:
			report.Outcome, report.Error = spec.AttemptLost, excerptOf(err)
		default:
			report.Outcome, report.Error, report.Cause = spec.AttemptFailed, excerptOf(err), spec.CauseOf(err)
		}
		j.running--
		t.shareSlots()
		j.hurry()
	})
}

// waitOutOutage excuses an attempt that failed because the store's nodes are
// away, unless that has lasted too long. It pauses, so that retries do not spin.
func (t *Tracker) waitOutOutage(ctx context.Context, j *job, began time.Time, err error) (isExcused bool) {
	t.mu.Lock()
	switch {
	case err == nil:
		j.outageSince = time.Time{}
	case !spec.IsOutage(err):
	case j.outageSince.IsZero():
		j.outageSince = time.Now()
	case time.Since(began) > spec.OutagePatience && j.outages < maxOutages:
		// It ran well for so long that this must be another outage.
		j.outageSince = time.Now()
		j.outages++
	}
	isExcused = spec.IsOutage(err) && time.Since(j.outageSince) < spec.OutagePatience
	t.mu.Unlock()
	if isExcused {
		t.Logger.Warn("a task waits for other nodes", "job", j.id, "error", err)
		select {
		case <-ctx.Done():
		case <-time.After(outagePause):
		}
	}
	return isExcused
}

const (
	outagePause = 2 * time.Second
	// maxOutages ends a job whose long tasks keep meeting a block that is gone for good.
	maxOutages = 3
)

// Prepare runs a Describe or Sample task for a job that is being submitted. Its
// child stays for the job's first task; call End if the job does not start.
func (t *Tracker) Prepare(ctx context.Context, definition spec.Job, assignment spec.Assignment) (worker.Result, error) {
	select {
	case t.preparing <- struct{}{}:
		defer func() { <-t.preparing }()
	case <-ctx.Done():
		return worker.Result{}, ctx.Err()
	}
	t.mu.Lock()
	j := t.admit(definition)
	if j == nil {
		t.mu.Unlock()
		return worker.Result{}, errors.New("the node is stopping")
	}
	j.active.Add(1)
	t.mu.Unlock()
	defer j.active.Done()

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(j.ctx, cancel)()
	result, err := j.runs.Run(ctx, runner.Attempt{Assignment: assignment, Job: definition, MemoryBytes: j.memoryBytes})
	return result.Result, err
}

// excerptOf keeps a job's own error from swelling heartbeats and its record.
func excerptOf(err error) string { return fmt.Sprintf("%.4000s", err.Error()) }
