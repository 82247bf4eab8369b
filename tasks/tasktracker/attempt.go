package tasktracker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/mrnode/mrnode/store/fsys"
	"github.com/mrnode/mrnode/tasks/container"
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
	task := worker.Task{Assignment: assignment, Job: *j.spec}
	j.active.Go(func() {
		defer a.stop(nil)
		began := time.Now()
		result, part, err := t.runAttempt(j, a, task)
		isExcused := errors.Is(err, worker.ErrInputLost) || t.waitOutOutage(a.ctx, j, began, err)

		t.mu.Lock()
		defer t.mu.Unlock()
		switch report := &a.report; {
		case err == nil:
			report.Outcome, report.Counters, report.Output, report.Digest = spec.AttemptSucceeded, result.Counters, part, result.InputDigest
			if task.ID.Kind == spec.Map && !task.Job.MapOnly {
				report.Digest, j.ownOutputs[task.ID] = result.MapOutput.Digest, result.MapOutput
			}
		case isExcused || a.ctx.Err() != nil:
			report.Outcome, report.Error = spec.AttemptLost, excerptOf(err)
		default:
			report.Outcome, report.Error = spec.AttemptFailed, excerptOf(err)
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

func (t *Tracker) runAttempt(j *job, a *attempt, task worker.Task) (result worker.Result, part fsys.Entry, err error) {
	services := container.Services{Files: t.Files, Progress: func(fraction float64) {
		t.mu.Lock()
		defer t.mu.Unlock()
		a.report.Progress = fraction
	}}
	if task.ID.Kind == spec.Reduce {
		services.Maps = &reduceInput{tracker: t, job: j, attempt: a, partition: task.ID.Task}
	} else if !task.Job.MapOnly {
		result, err = t.runInContainer(a.ctx, j, task, services)
		return result, part, err
	}
	staging, err := t.Files.Stage(a.ctx, j.id)
	if err != nil {
		return result, part, err
	}
	defer staging.Abort()
	services.Output = staging
	if result, err = t.runInContainer(a.ctx, j, task, services); err == nil {
		part, err = staging.Finish()
	}
	return result, part, err
}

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
	return t.runInContainer(ctx, j, worker.Task{Assignment: assignment, Job: definition}, container.Services{Files: t.Files})
}

func (t *Tracker) runInContainer(ctx context.Context, j *job, task worker.Task, services container.Services) (result worker.Result, err error) {
	task.Dir, task.MemoryBytes = t.newDir(j, task.ID.String()), j.memoryBytes
	if err := os.MkdirAll(task.Dir, 0o700); err != nil {
		return result, err
	}
	defer func() {
		if err != nil || result.MapOutput.Path == "" {
			_ = os.RemoveAll(task.Dir)
		}
	}()
	child, err := t.takeContainer(ctx, j, &task.Job)
	if err != nil {
		return result, err
	}
	if result, err = child.Run(ctx, task, services); err != nil {
		return result, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	j.idle = append(j.idle, child)
	return result, nil
}

// takeContainer reuses one of the job's children, or starts one.
func (t *Tracker) takeContainer(ctx context.Context, j *job, definition *spec.Job) (*container.Container, error) {
	child, surplus := t.takeIdle(j)
	for _, other := range surplus {
		other.Close()
	}
	if child != nil {
		return child, nil
	}
	executable, err := t.executableOf(ctx, j, definition)
	if err != nil {
		return nil, err
	}
	return container.Start(container.Config{Executable: executable, Job: definition, Dir: t.newDir(j, "work"), Log: t.TaskLog})
}

// takeIdle also returns the idle children that must go. They keep the memory
// that they have touched, so they stay only while their slots are not needed.
func (t *Tracker) takeIdle(j *job) (child *container.Container, surplus []*container.Container) {
	t.mu.Lock()
	defer t.mu.Unlock()
	pop := func(j *job) *container.Container {
		last := j.idle[len(j.idle)-1]
		j.idle = j.idle[:len(j.idle)-1]
		return last
	}
	for len(j.idle) > 0 {
		if child = pop(j); child.IsAlive() {
			return child, surplus
		}
		surplus = append(surplus, child)
	}
	room := t.Slots
	for _, other := range t.jobs {
		room -= (other.running + len(other.idle)) * other.slotsPerTask
	}
	for _, other := range t.jobs {
		for ; room < 0 && len(other.idle) > 0 && other.ctx.Err() == nil; room += other.slotsPerTask {
			surplus = append(surplus, pop(other))
		}
	}
	return nil, surplus
}

// excerptOf keeps a job's own error from swelling heartbeats and its record.
func excerptOf(err error) string { return fmt.Sprintf("%.4000s", err.Error()) }
