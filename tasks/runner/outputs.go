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

const (
	// filesAtOnce lets small files share their fsyncs. Each holds at most one chunk.
	filesAtOnce = 32
	// largeFilesAtOnce of them may hold more: on the way to S3, a few parts.
	largeFilesAtOnce = 2
)

// stagedOutputs implements container.Outputs. It stages an attempt's files, and
// makes each durable while the next ones arrive.
type stagedOutputs struct {
	stage func(name string) (fsys.Staging, error)

	// open has had some of its chunks.
	open      fsys.Staging
	finishing errgroup.Group
	large     chan struct{}

	mu     sync.Mutex
	staged []spec.OutputFile
	err    error
}

func (j *Job) newOutputs(ctx context.Context, job *spec.Job) *stagedOutputs {
	o := &stagedOutputs{large: make(chan struct{}, largeFilesAtOnce)}
	o.stage = func(name string) (fsys.Staging, error) { return j.runner.config.StageOutput(ctx, job, name) }
	o.finishing.SetLimit(filesAtOnce)
	return o
}

func (o *stagedOutputs) Store(chunk []byte, name string, isLast bool) (err error) {
	isLarge := o.open != nil
	if !isLarge {
		if err := spec.CheckOutputName(name); err != nil {
			return err
		}
		file, err := o.stage(name)
		if err != nil {
			return err
		}
		o.open = file
	}
	if !isLast {
		_, err = o.open.Write(chunk)
		return err
	}
	place, err := o.reserve(name)
	if err != nil {
		return err
	}
	file, chunk := o.open, bytes.Clone(chunk)
	o.open = nil
	if isLarge {
		o.large <- struct{}{}
	}
	o.finishing.Go(func() error {
		if isLarge {
			defer func() { <-o.large }()
		}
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
	return len(o.staged) - 1, o.err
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
