// Package runner runs a node's attempts. It gives each one a child process, its
// job's program and side files, and scratch space, and stages what it writes.
// It does not decide what runs when.
package runner

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/mrnode/mrnode/store/fsys"
	"github.com/mrnode/mrnode/tasks/joblog"
)

// Config is what a runner needs of its node.
type Config struct {
	// Slots and MemoryBytes are for all tasks together.
	Slots       int
	MemoryBytes int64
	// ScratchDirs are emptied at start.
	ScratchDirs []string
	// SpareScratchDir, if set, stands in when all of ScratchDirs have failed.
	SpareScratchDir string
	// Executable is the program that holds the built-ins.
	Executable string
	// TaskLog, if not nil, gets what tasks print.
	TaskLog io.Writer
	// Logs, if not nil, keeps it by attempt, in place of Attempt.Log.
	Logs *joblog.Store

	Files  fsys.FS
	Logger *slog.Logger
}

// Runner is safe for concurrent use, and so are its jobs.
type Runner struct {
	config Config
	// serial makes the names of folders unique.
	serial atomic.Int64

	mu sync.Mutex
	// idle children, oldest first, wait for their job's next task.
	idle []*child
	// children and childrenBytes count the idle and the busy.
	children      int
	childrenBytes int64
}

// New empties the scratch folders, and returns a runner on them.
func New(config Config) (*Runner, error) {
	if err := config.emptyScratch(); err != nil {
		return nil, err
	}
	return &Runner{config: config}, nil
}

// Close frees what outlasts jobs. Every Job must be closed first.
func (r *Runner) Close() {}

// Job holds what one job's attempts share on this node, and what they leave
// behind: idle children and map output.
type Job struct {
	runner *Runner
	id     string
	// home names the job's folder in each scratch folder.
	home    string
	program program
}

// Open does no I/O. The same job may be opened again before it has been closed.
func (r *Runner) Open(id string) *Job {
	return &Job{runner: r, id: id, home: fmt.Sprintf("%s.%d", id, r.serial.Add(1))}
}

// Close ends the job's children and removes its scratch data, map output
// included. No Run may be under way.
func (j *Job) Close() {
	r := j.runner
	r.mu.Lock()
	own := r.takeIdle(func(c *child) bool { return c.job == j })
	r.mu.Unlock()
	closeAll(own)
	for _, dir := range r.config.allScratchDirs() {
		if err := os.RemoveAll(filepath.Join(dir, j.home)); err != nil {
			r.config.Logger.Warn("cannot remove a job's scratch data", "job", j.id, "error", err)
		}
	}
}

// newDir names a fresh folder of the job, on each sound disk in turn.
func (j *Job) newDir(label string) string {
	serial := int(j.runner.serial.Add(1))
	return filepath.Join(j.runner.config.chooseScratchDir(serial), j.home, fmt.Sprintf("%s.%d", label, serial))
}
