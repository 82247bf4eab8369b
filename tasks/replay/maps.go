package replay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/shuffle"
	"github.com/mrnode/mrnode/tasks/spec"
)

// partition is one reduce's share of every map's output, in one file. It
// implements container.MapOutputs.
type partition struct {
	file    *os.File
	outputs []spec.MapOutput
	spans   []shuffle.Span

	mu    sync.Mutex
	bytes int64
	done  int
}

// runMaps runs every map, and keeps only what it sends to the replayed reduce.
func (r *replay) runMaps(ctx context.Context) (*partition, error) {
	file, err := os.Create(filepath.Join(r.files.WorkDir(), "partition"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	count := len(r.Plan.Splits)
	p := &partition{file: file, outputs: make([]spec.MapOutput, count), spans: make([]shuffle.Span, count)}
	mapping, mapCtx := errgroup.WithContext(ctx)
	mapping.SetLimit(r.slots)
	for task := 0; task < count && mapCtx.Err() == nil; task++ {
		mapping.Go(func() error {
			id := spec.AttemptID{Kind: spec.Map, Task: task, Term: r.Task.Term}
			made, err := r.job.Run(mapCtx, r.attempt(id))
			if err != nil {
				return fmt.Errorf("%s, which it needs: %w", id.TaskName(), err)
			}
			defer os.Remove(made.MapOutput.Path)
			return p.add(id, made.MapOutput, r.Task.Task, r.MapDone)
		})
	}
	if err := mapping.Wait(); err != nil {
		return nil, err
	}
	return p, ctx.Err()
}

func (p *partition) add(id spec.AttemptID, output shuffle.Output, index int, tell func(done int)) error {
	source, err := os.Open(output.Path)
	if err != nil {
		return err
	}
	defer source.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	span := output.Index[index]
	if _, err := io.Copy(p.file, io.NewSectionReader(source, span.Offset, span.Length)); err != nil {
		return err
	}
	span.Offset, p.bytes = p.bytes, p.bytes+span.Length
	p.outputs[id.Task], p.spans[id.Task] = spec.MapOutput{Attempt: id, Digest: output.Digest}, span
	if p.done++; tell != nil {
		tell(p.done)
	}
	return nil
}

// outputsPerAnswer fit a message.
const outputsPerAnswer = 100_000

func (p *partition) Await(ctx context.Context, known int) ([]spec.MapOutput, error) {
	if known < len(p.outputs) {
		return p.outputs[known:min(len(p.outputs), known+outputsPerAnswer)], nil
	}
	<-ctx.Done()
	return nil, ctx.Err()
}

func (p *partition) OpenLocal(output spec.MapOutput) (*os.File, shuffle.Span, error) {
	if uint(output.Attempt.Task) >= uint(len(p.spans)) {
		return nil, shuffle.Span{}, errNoOutput
	}
	file, err := os.Open(p.file.Name())
	return file, p.spans[output.Attempt.Task], err
}

var errNoOutput = errors.New("no such map output")

func (*partition) Fetch(context.Context, spec.MapOutput, *rpc.Stream) error { return errNoOutput }

func (*partition) Blame(spec.AttemptID) {}
