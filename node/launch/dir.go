package launch

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
)

// TempDir makes a new folder for a cluster. Its path is as /proc would give it.
func TempDir(prefix string) (dir string, err error) {
	if dir, err = filepath.Abs(os.TempDir()); err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err == nil {
		dir, err = os.MkdirTemp(dir, prefix)
	}
	if err != nil {
		return "", fmt.Errorf("%w; set $TMPDIR to a folder for the nodes", err)
	}
	return dir, nil
}

// RemoveDir deletes the folder of nodes that have been killed. It insists, since
// their tasks may write for a moment longer.
func RemoveDir(dir string) error {
	return poll(context.Background(), func(context.Context) error { return os.RemoveAll(dir) })
}
