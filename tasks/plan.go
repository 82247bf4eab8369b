package tasks

import (
	"cmp"
	"context"
	"io"
	"net"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/store/fsys"
	"github.com/mrnode/mrnode/tasks/parcel"
	"github.com/mrnode/mrnode/tasks/spec"
)

// plan is all that the leader of one stage needs, stored as a file of the job.
type plan struct {
	Job    spec.Job
	Splits []spec.Split

	// Reducers is the request's own setting, where Job has this stage's.
	Reducers int `cbor:",omitempty"`
	// Arguments has the files of the request's inputs, while a later stage reads them.
	Arguments [][]fsys.Entry `cbor:",omitempty"`
	// Outputs has the files of each earlier stage, while this or a later one reads them.
	Outputs [][]fsys.Entry `cbor:",omitempty"`
	// SideOutputs are the hidden files of earlier stages, to be published at the end.
	SideOutputs []spec.OutputFile `cbor:",omitempty"`
}

// planJob makes every choice about a job's first stage, and returns the record to write.
func (s *Service) planJob(ctx context.Context, r record, job spec.Job, arguments [][]fsys.Entry, send parcel.Sender) (record, error) {
	if err := s.checkFit(&job); err != nil {
		return r, err
	}
	job.Settings = job.Settings.WithDefaults()
	if _, spansMachines := s.capacity(); spansMachines {
		job.Settings.Codec = cmp.Or(job.Settings.Codec, "snappy")
	}
	job.Settings.Codec = cmp.Or(job.Settings.Codec, "none")

	var located sources
	steps, stepCtx := errgroup.WithContext(ctx)
	id := job.ID
	steps.Go(func() (err error) {
		if err = s.filesOf(id).Hold(stepCtx, id, slices.Concat(arguments...)); err == nil {
			located.arguments, err = s.locate(stepCtx, id, arguments)
		}
		return err
	})
	steps.Go(func() error {
		if err := s.gatherFiles(stepCtx, &job, send); err != nil {
			return err
		}
		described, err := s.tracker.Prepare(stepCtx, job, spec.Assignment{ID: spec.AttemptID{Kind: spec.Describe}})
		job.Stages = described.Stages
		return cmp.Or(err, spec.CheckStages(job.Stages, len(arguments)))
	})
	if err := steps.Wait(); err != nil {
		return r, err
	}
	return s.planStage(ctx, r, plan{Job: job, Reducers: job.Settings.Reducers, Arguments: arguments}, located)
}

// capacity returns the live nodes' slots, and whether they are on several machines.
func (s *Service) capacity() (slots int, spansMachines bool) {
	hosts := map[string]bool{}
	for _, member := range s.View.Members() {
		if member.Alive {
			host, _, _ := net.SplitHostPort(member.Addr)
			hosts[host] = true
			slots += member.Slots
		}
	}
	return max(1, slots), len(hosts) > 1
}

// stage stores what write writes as a file of the job.
func (s *Service) stage(ctx context.Context, job string, write func(io.Writer) error) (fsys.Entry, error) {
	staging, err := s.Files.Stage(ctx, job)
	if err != nil {
		return fsys.Entry{}, err
	}
	defer staging.Abort()
	if err := write(staging); err != nil {
		return fsys.Entry{}, err
	}
	return staging.Finish()
}

// writeStored stores a value as a file of the job.
func writeStored[T any](ctx context.Context, s *Service, job string, value T) (fsys.Entry, error) {
	return s.stage(ctx, job, func(to io.Writer) error {
		encoded, err := rpc.Marshal(value)
		if err == nil {
			_, err = to.Write(encoded)
		}
		return err
	})
}

func readStored[T any](ctx context.Context, files fsys.Reader, file fsys.Entry) (value T, _ error) {
	contents, err := fsys.ReadEach(ctx, files.Read, []fsys.Entry{file}, 1)
	if err != nil {
		return value, err
	}
	return rpc.Unmarshal[T](contents[0])
}

func (s *Service) readPlan(ctx context.Context, file fsys.Entry) (plan, error) {
	return readStored[plan](ctx, s.Files, file)
}
