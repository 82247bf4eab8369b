//go:build !linux

package container

import (
	"errors"
	"os"
)

// memoryFile returns a nameless file in dir.
func memoryFile(dir string, size int64) (*os.File, error) {
	file, err := os.CreateTemp(dir, "shared-")
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.Remove(file.Name()), file.Truncate(size)); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}
