package runner

import (
	"context"
	"slices"

	"github.com/mrnode/mrnode/tasks/container"
)

// child is a container, and what decides which attempts may reuse it.
type child struct {
	*container.Container
	job         *Job
	stage       int
	memoryBytes int64
}

// takeChild reuses one of the job's children, or starts one. The caller passes
// it to releaseChild.
func (j *Job) takeChild(ctx context.Context, attempt *Attempt) (*child, error) {
	r := j.runner
	c := &child{job: j, stage: attempt.Job.Stage, memoryBytes: attempt.MemoryBytes}
	surplus := r.reuseOrMakeRoom(c)
	closeAll(surplus)
	if c.Container != nil {
		return c, nil
	}
	executable, err := j.executable(ctx, &attempt.Job)
	if err == nil {
		c.Container, err = container.Start(container.Config{Executable: executable, Job: &attempt.Job, Dir: j.newDir("work"), Log: r.config.TaskLog})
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
			wanted.Container, r.idle = c.Container, slices.Delete(r.idle, i, i+1)
			return surplus
		}
	}
	r.children++
	r.childrenBytes += wanted.memoryBytes
	return append(surplus, r.takeIdle(func(*child) bool {
		return r.children > r.config.Slots || r.childrenBytes > r.config.MemoryBytes
	})...)
}

// releaseChild keeps a child for its job's next task. One that has died is
// closed when it is next met.
func (r *Runner) releaseChild(c *child) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if c.Container != nil {
		r.idle = append(r.idle, c)
	} else {
		r.forget(c)
	}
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
		c.Close()
	}
}
