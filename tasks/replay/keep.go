package replay

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/store/fsys"
	"github.com/mrnode/mrnode/tasks/spec"
)

const (
	// keptJobs and maxCopiedBytes bound what failed local jobs leave on the disk.
	keptJobs       = 3
	maxCopiedBytes = 1 << 30
	planName       = "plan"
)

// keptDir holds a folder for each kept job: its plan, and the files that were the job's own.
func keptDir() (string, error) {
	if state := os.Getenv("XDG_STATE_HOME"); state != "" {
		return filepath.Join(state, "mrnode", "failed"), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state", "mrnode", "failed"), err
}

// Keep saves what a replay needs of a failed local job, whose workDir is about
// to be removed. The user's input stays where it is.
func Keep(plan spec.Plan, workDir string) (err error) {
	root, err := keptDir()
	if err != nil {
		return err
	}
	dir := filepath.Join(root, plan.Job.ID)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = os.RemoveAll(dir)
		}
	}()
	forgetOld(root)
	saved, room := map[string]bool{}, int64(maxCopiedBytes)
	for _, file := range plan.Files() {
		if !bytes.HasPrefix(file.Ref, []byte(workDir+"/")) {
			continue
		}
		from := string(file.Ref)
		to := filepath.Join(dir, filepath.Base(from))
		if !saved[from] {
			if room -= file.Size; room < 0 {
				return fmt.Errorf("its files take over %d GiB", maxCopiedBytes>>30)
			}
			if err := copyFile(from, to); err != nil {
				return err
			}
		}
		saved[from], file.Ref, file.ModTime = true, []byte(to), 0
	}
	encoded, err := rpc.Marshal(plan)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, planName), encoded, 0o600)
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	return errors.Join(copyOf(source)(target), target.Close())
}

func forgetOld(root string) {
	jobs, _ := os.ReadDir(root)
	modified := map[string]time.Time{}
	for _, job := range jobs {
		if info, err := job.Info(); err == nil {
			modified[job.Name()] = info.ModTime()
		}
	}
	slices.SortFunc(jobs, func(a, b fs.DirEntry) int { return modified[b.Name()].Compare(modified[a.Name()]) })
	for _, job := range jobs[min(len(jobs), keptJobs):] {
		_ = os.RemoveAll(filepath.Join(root, job.Name()))
	}
}

// Kept returns the plan that Keep has saved.
func Kept(job string) (spec.Plan, error) {
	root, err := keptDir()
	if err != nil {
		return spec.Plan{}, err
	}
	encoded, err := os.ReadFile(filepath.Join(root, job, planName))
	if errors.Is(err, fs.ErrNotExist) {
		return spec.Plan{}, fmt.Errorf("%s is not among the last %d local jobs that failed, in %s", job, keptJobs, root)
	}
	if err != nil {
		return spec.Plan{}, err
	}
	return rpc.Unmarshal[spec.Plan](encoded)
}

// Changed returns the local files that the task reads, and that are not as they were.
func Changed(plan spec.Plan, task spec.AttemptID) (paths []string) {
	plan.Splits = splitsOf(&plan, task)
	for _, file := range plan.Files() {
		// The job's own files have no time, and a changed object fails its reader.
		if info, err := os.Stat(string(file.Ref)); file.ModTime != 0 && !fsys.IsS3(file.Path) && (err != nil || info.Size() != file.Size || info.ModTime().UnixNano() != file.ModTime) {
			paths = append(paths, string(file.Ref))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
