package client

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"path"
	"time"
)

// FS returns the files below dir as an io/fs.FS, which is also an fs.StatFS. Its
// files are *File, and so can seek. The end of ctx breaks all that is done with it.
func (c *Client) FS(ctx context.Context, dir string) fs.FS { return clusterFS{ctx, c, c.Abs(dir)} }

type clusterFS struct {
	ctx    context.Context
	client *Client
	dir    string
}

func standardError(op, name string, err error) error {
	if inner, ok := errors.AsType[*PathError](err); ok {
		err = inner.Err
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = fs.ErrNotExist // os.IsNotExist takes nothing else
	}
	return &fs.PathError{Op: op, Path: name, Err: err}
}

func (f clusterFS) Open(name string) (fs.File, error) {
	if !fs.ValidPath(name) {
		return nil, standardError("open", name, fs.ErrInvalid)
	}
	file, err := f.client.open(f.ctx, path.Join(f.dir, name))
	if err != nil {
		return nil, standardError("open", name, err)
	}
	if !file.Info.IsDir {
		return file, nil
	}
	_ = file.Close()
	return &folder{info: file.Info, entries: f.client.List(f.ctx, file.Info.Path)}, nil
}

func (f clusterFS) Stat(name string) (fs.FileInfo, error) {
	if !fs.ValidPath(name) {
		return nil, standardError("stat", name, fs.ErrInvalid)
	}
	info, err := f.client.Stat(f.ctx, path.Join(f.dir, name))
	if err != nil {
		return nil, standardError("stat", name, err)
	}
	return standardInfo{info}, nil
}

// folder is an fs.ReadDirFile that holds one page of entries at a time.
type folder struct {
	info    FileInfo
	entries iter.Seq2[FileInfo, error]
	next    func() (FileInfo, error, bool) // nil until the first ReadDir
	stop    func()
	err     error
}

func (f *folder) Stat() (fs.FileInfo, error) { return standardInfo{f.info}, nil }
func (f *folder) Read([]byte) (int, error)   { return 0, standardError("read", f.info.Path, ErrIsDir) }

func (f *folder) ReadDir(n int) (entries []fs.DirEntry, err error) {
	if f.next == nil {
		f.next, f.stop = iter.Pull2(f.entries)
	}
	for f.err == nil && (n <= 0 || len(entries) < n) {
		info, err, more := f.next()
		switch {
		case err != nil:
			f.err = standardError("readdir", f.info.Path, err)
		case more:
			entries = append(entries, fs.FileInfoToDirEntry(standardInfo{info}))
		case n > 0 && len(entries) == 0:
			return nil, io.EOF
		default:
			return entries, nil
		}
	}
	return entries, f.err
}

func (f *folder) Close() error {
	if f.err = fs.ErrClosed; f.stop != nil {
		f.stop()
	}
	return nil
}

// standardInfo is an fs.FileInfo whose Sys is the FileInfo.
type standardInfo struct{ info FileInfo }

func (s standardInfo) Name() string       { return path.Base(s.info.Path) }
func (s standardInfo) Size() int64        { return s.info.Size }
func (s standardInfo) ModTime() time.Time { return s.info.ModTime }
func (s standardInfo) IsDir() bool        { return s.info.IsDir }
func (s standardInfo) Sys() any           { return s.info }

func (s standardInfo) Mode() fs.FileMode {
	if s.info.IsDir {
		return s.info.Mode | fs.ModeDir
	}
	return s.info.Mode
}
