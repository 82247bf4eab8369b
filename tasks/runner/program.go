package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/mrnode/mrnode/store/fsys"
	"github.com/mrnode/mrnode/tasks/spec"
)

// program is this node's copy of a job's binary.
type program struct {
	mu   sync.Mutex
	path string
}

// executable copies a job's binary out of the store when it is first needed.
func (j *Job) executable(ctx context.Context, definition *spec.Job) (string, error) {
	if definition.IsBuiltin {
		return j.runner.config.Executable, nil
	}
	j.program.mu.Lock()
	defer j.program.mu.Unlock()
	if j.program.path == "" {
		path := j.newDir("program")
		if err := j.runner.download(ctx, definition.Program, path); err != nil {
			return "", fmt.Errorf("fetch the job's program: %w", err)
		}
		j.program.path = path
	}
	return j.program.path, nil
}

func (r *Runner) download(ctx context.Context, stored fsys.Entry, path string) error {
	source, err := r.config.Files.Read(ctx, stored, 0, stored.Size)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, source)
	return errors.Join(err, file.Close())
}
