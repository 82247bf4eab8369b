package container

import (
	"cmp"
	"fmt"
	"io/fs"
	"path/filepath"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"github.com/mrnode/mrnode/tasks/confine"
	"github.com/mrnode/mrnode/tasks/spec"
)

const (
	watchInterval   = 100 * time.Millisecond
	scratchInterval = 500 * time.Millisecond
	// maxReserveBytes of a disk are left to the node's own records.
	maxReserveBytes = 1 << 30
)

// watch holds one attempt to its limits.
type watch struct {
	container  *Container
	attempt    *attempt
	hasStarted bool
	// quiet is counted in ticks, not by the clock, so a machine that has been
	// frozen does not time its tasks out when it wakes.
	quiet time.Duration

	nextWalk    time.Time
	engineBytes int64
}

// tick returns why the attempt must end, if it must.
func (w *watch) tick() error {
	if breach := w.container.group.Check(); breach != confine.NoBreach {
		return w.explain(breach)
	}
	if w.quiet += watchInterval; w.attempt.hasMoved.Swap(false) || w.attempt.isStoring.Load() {
		w.quiet = 0
	}
	timeout := cmp.Or(w.attempt.task.Job.Settings.TaskTimeout, spec.NoTimeout)
	isHung := func() bool { return w.hasStarted && w.quiet > timeout }
	if began := time.Now(); began.After(w.nextWalk) || isHung() {
		if err := w.checkScratch(); err != nil {
			return err
		}
		w.nextWalk = began.Add(max(scratchInterval, 20*time.Since(began)))
	}
	if isHung() {
		return spec.Cause{Kind: spec.TimedOut}.Wrap(fmt.Errorf(
			"the task made no progress for %v; have it set a counter or its status, or raise -D mapreduce.task.timeout (in milliseconds)", timeout))
	}
	return nil
}

func (w *watch) explain(breach confine.Breach) error {
	if breach == confine.ThreadsBreach {
		return spec.Cause{Kind: spec.TooManyProcesses}.Wrap(fmt.Errorf(
			"the task passed its limit of %d processes and threads; raise -D mrnode.task.max.processes if it needs them", w.container.config.Limits.Threads))
	}
	return spec.Cause{Kind: spec.OutOfMemory}.Wrap(fmt.Errorf(
		"the task ran out of memory: it may use %s; raise --task-memory", humanize.IBytes(uint64(w.attempt.task.AllowedBytes))))
}

func (w *watch) checkScratch() error {
	task := &w.attempt.task
	// A long merge reads no input and writes no output, but it is progress.
	if engineBytes := diskBytesIn(task.Dir); engineBytes != w.engineBytes {
		w.engineBytes, w.quiet = engineBytes, 0
	}
	used := w.engineBytes + diskBytesIn(task.WorkDir) + diskBytesIn(w.container.config.TempDir)
	var disk unix.Statfs_t
	if unix.Statfs(task.Dir, &disk) != nil || disk.Blocks == 0 {
		return nil
	}
	blockBytes := int64(disk.Bsize) //nolint:unconvert // the types differ between platforms
	if err := checkScratchUse(used, task.Job.Settings.MaxScratchBytes, int64(disk.Blocks)*blockBytes, int64(disk.Bavail)*blockBytes); err != nil {
		return spec.Cause{Kind: spec.TooMuchScratch}.Wrap(err)
	}
	return nil
}

func checkScratchUse(used, asked, diskBytes, freeBytes int64) error {
	if limit := cmp.Or(asked, diskBytes/2); used > limit {
		return fmt.Errorf("the task's files passed its %s of scratch space; use more reducers, or raise -D mrnode.task.scratch.mb", humanize.IBytes(uint64(limit)))
	}
	if freeBytes < min(maxReserveBytes, diskBytes/50, used) {
		return fmt.Errorf("the task's %s of files have nearly filled the scratch disk; use more reducers, or free some space", humanize.IBytes(uint64(used)))
	}
	return nil
}

// diskBytesIn follows no link, so side files do not count.
func diskBytesIn(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil // the task may remove its files at any time
		}
		if info, err := entry.Info(); err == nil {
			total += info.Sys().(*syscall.Stat_t).Blocks * 512
		}
		return nil
	})
	return total
}
