package client

import (
	"context"
	"fmt"
	"os"

	"github.com/mrnode/mrnode/node/api"
)

// Sync makes the folder dir hold all that the local folder source holds, and so
// finishes a Put that was interrupted. It moves the files that it replaces to the
// trash, and removes no other.
//
// A file is skipped if the cluster's was put from one of the same size and
// modification time. A source that is a file goes where Put would put it.
func (c *Client) Sync(ctx context.Context, source, dir string, options PutOptions) error {
	info, err := os.Stat(source)
	if err != nil {
		return onLocalPath(source, err)
	}
	targets, err := c.putTargets(ctx, []string{source}, []os.FileInfo{info}, dir)
	if err != nil {
		return err
	}
	if info.IsDir() {
		targets[0] = c.Abs(dir)
	}
	options.Overwrite, options.toTrash = true, true
	p := c.newPutter(ctx, options)
	p.onlyChanged = true
	p.add(source, targets[0], info, nil)
	p.flush()
	return p.finish()
}

// toPut returns the files that are not to be skipped.
func (p *putter) toPut(files ...localFile) ([]localFile, error) {
	if !p.onlyChanged {
		return files, nil
	}
	sources := make([]api.Source, len(files))
	for i, file := range files {
		sources[i] = api.Source{Path: file.target, Size: file.size, Time: file.time}
	}
	unchanged, err := ask(p.ctx, p.client.peer, api.Unchanged, sources)
	if err == nil && len(unchanged) != len(files) {
		err = fmt.Errorf("%d answers for %d files", len(unchanged), len(files))
	}
	if err != nil {
		return nil, onPath(files[0].target, err)
	}
	var changed []localFile
	for i, file := range files {
		if unchanged[i] {
			p.options.Progress.SkippedFiles.Add(1)
			p.options.Progress.SkippedBytes.Add(file.size)
		} else {
			changed = append(changed, file)
		}
	}
	return changed, nil
}
