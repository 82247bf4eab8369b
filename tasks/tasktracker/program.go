package tasktracker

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

// executableOf copies a job's binary out of the store when it is first needed.
func (t *Tracker) executableOf(ctx context.Context, j *job, definition *spec.Job) (string, error) {
	if definition.IsBuiltin {
		return t.Executable, nil
	}
	j.program.mu.Lock()
	defer j.program.mu.Unlock()
	if j.program.path == "" {
		path := t.newDir(j, "program")
		if err := t.download(ctx, definition.Program, path); err != nil {
			return "", fmt.Errorf("fetch the job's program: %w", err)
		}
		j.program.path = path
	}
	return j.program.path, nil
}

func (t *Tracker) download(ctx context.Context, stored fsys.Entry, path string) error {
	source, err := t.Files.Read(ctx, stored, 0, stored.Size)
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
