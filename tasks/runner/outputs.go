package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/mrnode/mrnode/store/fsys"
	"github.com/mrnode/mrnode/tasks/spec"
)

// filesAtOnce lets small files share their fsyncs. Each holds at most one chunk.
const filesAtOnce = 32

// stagedOutputs implements container.Outputs. It stages an attempt's files, and
// makes each durable while the next ones arrive.
type stagedOutputs struct {
	ctx   context.Context
	files fsys.FS
	job   string

	// open has had some of its chunks.
	open      fsys.Staging
	finishing errgroup.Group

	mu     sync.Mutex
	staged []spec.OutputFile
	err    error
}

func (j *Job) newOutputs(ctx context.Context) *stagedOutputs {
	o := &stagedOutputs{ctx: ctx, files: j.runner.config.Files, job: j.id}
	o.finishing.SetLimit(filesAtOnce)
	return o
}

func (o *stagedOutputs) Store(chunk []byte, ends string) (err error) {
	if o.open == nil {
		if o.open, err = o.files.Stage(o.ctx, o.job); err != nil {
			return err
		}
	}
	if ends == "" {
		_, err = o.open.Write(chunk)
		return err
	}
	place, err := o.reserve(ends)
	if err != nil {
		return err
	}
	file, chunk := o.open, bytes.Clone(chunk)
	o.open = nil
	o.finishing.Go(func() error {
		defer file.Abort()
		var entry fsys.Entry
		_, err := file.Write(chunk)
		if err == nil {
			entry, err = file.Finish()
		}
		o.mu.Lock()
		defer o.mu.Unlock()
		o.staged[place].Entry, o.err = entry, cmp.Or(o.err, err)
		return nil
	})
	return nil
}

// reserve also reports the failure of any earlier file.
func (o *stagedOutputs) reserve(name string) (place int, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.staged) == spec.MaxTaskFiles {
		return 0, errors.New("too many files")
	}
	o.staged = append(o.staged, spec.OutputFile{Name: name})
	return len(o.staged) - 1, cmp.Or(o.err, spec.CheckOutputName(name))
}

// finish waits for every file. Those of a failed attempt go with their job's release.
func (o *stagedOutputs) finish() ([]spec.OutputFile, error) {
	if o.open != nil {
		o.open.Abort()
	}
	_ = o.finishing.Wait()
	if o.err != nil {
		return nil, fmt.Errorf("write the output: %w", o.err)
	}
	return o.staged, nil
}
