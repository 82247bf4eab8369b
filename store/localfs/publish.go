package localfs

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/store/durable"
	"github.com/mrnode/mrnode/store/fsys"
)

type staging struct {
	file      *os.File
	size      int64
	writeback durable.Writeback
	finished  bool
}

// create leaves the permissions to the umask, since the file may become output.
func create(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

func (l *FS) newPath() string { return filepath.Join(l.workDir, rpc.NewRequestID().String()) }

// Stage implements fsys.FS.
func (l *FS) Stage(context.Context, string) (fsys.Staging, error) {
	file, err := create(l.newPath())
	if err != nil {
		return nil, err
	}
	return &staging{file: file}, nil
}

func (s *staging) Write(p []byte) (int, error) {
	n, err := s.file.Write(p)
	s.size += int64(n)
	s.writeback.Evict = s.size > fsys.StagedCacheBytes
	s.writeback.Grew(s.file, s.size)
	return n, err
}

func (s *staging) Finish() (fsys.Entry, error) {
	if err := errors.Join(s.file.Sync(), s.file.Close()); err != nil {
		return fsys.Entry{}, err
	}
	s.finished = true
	return fsys.Entry{Size: s.size, Ref: []byte(s.file.Name())}, nil
}

func (s *staging) Abort() {
	if !s.finished {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
}

// Publish fills a folder out of sight, and renames it into place.
func (l *FS) Publish(_ context.Context, publication fsys.Publication) (fsys.Record, error) {
	return l.swapWith(publication.Record, func() error {
		folder := l.newPath()
		if err := os.Mkdir(folder, 0o777); err != nil {
			return err
		}
		for name, file := range publication.Files {
			if err := place(file, filepath.Join(folder, name)); err != nil {
				return err
			}
		}
		parent := filepath.Dir(publication.Dir)
		if err := errors.Join(durable.SyncDir(folder), os.MkdirAll(parent, 0o777)); err != nil {
			return err
		}
		// os.Rename refuses to replace a folder, and the kernel to replace a file.
		if err := os.Rename(folder, publication.Dir); errors.Is(err, syscall.ENOTDIR) {
			return fs.ErrExist
		} else if err != nil {
			return err
		}
		for ; ; parent = filepath.Dir(parent) {
			if err := durable.SyncDir(parent); err != nil {
				return errors.Join(err, os.Rename(publication.Dir, folder))
			}
			if parent == filepath.Dir(l.workDir) {
				return nil
			}
		}
	})
}

func place(file fsys.Entry, path string) error {
	if file.Ref != nil {
		return os.Rename(string(file.Ref), path)
	}
	empty, err := create(path)
	if err != nil {
		return err
	}
	return empty.Close()
}
