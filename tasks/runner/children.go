package runner

import (
	"context"
	"slices"

	"github.com/mrnode/mrnode/tasks/container"
	"github.com/mrnode/mrnode/tasks/sidefiles"
	"github.com/mrnode/mrnode/tasks/worker"
)

// child is a container, and what decides which attempts may reuse it.
type child struct {
	*container.Container
	job         *Job
	stage       int
	tempDir     string
	memoryBytes int64
}

// takeChild reuses one of the job's children, or starts one. The caller passes
// it to releaseChild.
func (j *Job) takeChild(ctx context.Context, task *worker.Task) (*child, error) {
	r := j.runner
	c := &child{job: j, stage: task.Job.Stage, memoryBytes: task.MemoryBytes}
	surplus := r.reuseOrMakeRoom(c)
	closeAll(surplus)
	if c.Container != nil {
		return c, nil
	}
	executable, err := j.executable(ctx, &task.Job)
	if err == nil && (!r.config.IsForOneJob || task.Job.RunsUsersCode()) {
		err = r.host.Arm()
	}
	if err == nil {
		c.tempDir = j.newPath("tmp")
		c.Container, err = container.Start(container.Config{
			Executable: executable, Job: &task.Job, WorkDir: task.WorkDir, TempDir: c.tempDir,
			Log: r.config.TaskLog, Host: r.host, Limits: r.config.limitsOf(task),
		})
	}
	if err != nil {
		r.releaseChild(c)
		return nil, err
	}
	return c, nil
}

// reuseOrMakeRoom gives wanted an idle container if one fits, and returns the
// idle children that must go. They keep the memory that they have touched, so
// they stay only while their room is not needed.
func (r *Runner) reuseOrMakeRoom(wanted *child) (surplus []*child) {
	r.mu.Lock()
	defer r.mu.Unlock()
	surplus = r.takeIdle(func(c *child) bool { return !c.IsAlive() })
	for i, c := range slices.Backward(r.idle) {
		if c.job == wanted.job && c.stage == wanted.stage && c.memoryBytes == wanted.memoryBytes {
			*wanted, r.idle = *c, slices.Delete(r.idle, i, i+1)
			return surplus
		}
	}
	r.children++
	r.childrenBytes += wanted.memoryBytes
	return append(surplus, r.takeIdle(func(*child) bool {
		return r.children > r.config.Slots || r.childrenBytes > r.config.MemoryBytes
	})...)
}

// releaseChild keeps a child that is alive for its job's next task.
func (r *Runner) releaseChild(c *child) {
	isReusable := c.Container != nil && c.IsAlive()
	if !isReusable {
		c.close()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if isReusable {
		r.idle = append(r.idle, c)
	} else {
		r.forget(c)
	}
}

func (c *child) close() {
	if c.Container != nil {
		c.Close()
	}
	_ = sidefiles.RemoveAll(c.tempDir)
}

// takeIdle asks mustGo of each idle child, oldest first. It needs the mutex.
func (r *Runner) takeIdle(mustGo func(*child) bool) (taken []*child) {
	r.idle = slices.DeleteFunc(r.idle, func(c *child) bool {
		if !mustGo(c) {
			return false
		}
		taken = append(taken, c)
		r.forget(c)
		return true
	})
	return taken
}

func (r *Runner) forget(c *child) {
	r.children--
	r.childrenBytes -= c.memoryBytes
}

func closeAll(children []*child) {
	for _, c := range children {
		c.close()
	}
}
