package s3

import (
	"context"
	"io"
	"slices"

	"github.com/mrnode/mrnode/store/fsys"
)

// Files is a file system that also reads the objects that Find returns.
type Files struct {
	fsys.FS
	// Connect is called only when an object is read.
	Connect func(context.Context) (*Client, error)
}

func isObject(file fsys.Entry) bool { return fsys.IsS3(file.Path) }

// mixed answers for the files that are no objects by one call, and for each object by itself.
func mixed[T any](files []fsys.Entry, ofFiles, ofObjects func([]fsys.Entry) ([]T, error)) ([]T, error) {
	if !slices.ContainsFunc(files, isObject) {
		return ofFiles(files)
	}
	answers := make([]T, len(files))
	for areObjects, ask := range map[bool]func([]fsys.Entry) ([]T, error){false: ofFiles, true: ofObjects} {
		some, err := ask(slices.DeleteFunc(slices.Clone(files), func(file fsys.Entry) bool { return isObject(file) != areObjects }))
		if err != nil {
			return nil, err
		}
		for i, file := range files {
			if isObject(file) == areObjects {
				answers[i], some = some[0], some[1:]
			}
		}
	}
	return answers, nil
}

// Locate gives an object as one block that no node has.
func (f Files) Locate(ctx context.Context, files []fsys.Entry) ([][]fsys.Block, error) {
	return mixed(files, func(files []fsys.Entry) ([][]fsys.Block, error) { return f.FS.Locate(ctx, files) },
		func(objects []fsys.Entry) (blocks [][]fsys.Block, _ error) {
			for _, o := range objects {
				blocks = append(blocks, []fsys.Block{{Length: o.Size}})
			}
			return blocks, nil
		})
}

// Read implements fsys.Reader.
func (f Files) Read(ctx context.Context, file fsys.Entry, offset, length int64) (io.ReadCloser, error) {
	if !isObject(file) {
		return f.FS.Read(ctx, file, offset, length)
	}
	c, err := f.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return c.Read(ctx, file, offset, length)
}

// ReadWhole implements fsys.Reader.
func (f Files) ReadWhole(ctx context.Context, files []fsys.Entry) ([][]byte, error) {
	return mixed(files, func(files []fsys.Entry) ([][]byte, error) { return f.FS.ReadWhole(ctx, files) },
		func(objects []fsys.Entry) ([][]byte, error) {
			return fsys.ReadEach(ctx, f.Read, objects, parallelRequests)
		})
}

// OpenLocal implements fsys.Reader.
func (f Files) OpenLocal(ctx context.Context, file fsys.Entry, offset int64) (fsys.Local, bool, error) {
	if isObject(file) {
		return fsys.Local{}, false, nil
	}
	return f.FS.OpenLocal(ctx, file, offset)
}

// Hold cannot keep anyone from replacing an object; its reader then fails.
func (f Files) Hold(ctx context.Context, job string, files []fsys.Entry) error {
	if slices.ContainsFunc(files, isObject) {
		files = slices.DeleteFunc(slices.Clone(files), isObject)
	}
	return f.FS.Hold(ctx, job, files)
}
