package tasks

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/store/fsys"
	"github.com/mrnode/mrnode/tasks/builtin"
	"github.com/mrnode/mrnode/tasks/spec"
)

// Submit hands a job to the cluster and returns its id. program is the job's
// binary, unless it is a built-in. A job that is refused leaves nothing behind.
func (s *Service) Submit(ctx context.Context, request spec.Request, program io.Reader) (string, error) {
	if err := s.checkRequest(ctx, request); err != nil {
		return "", err
	}
	files, err := findInput(ctx, s.Files, request.Inputs)
	if err != nil {
		return "", err
	}

	// The record comes first, so that whatever the job holds has an owner even
	// if this node dies in the next step.
	now := time.Now()
	id := fmt.Sprintf("job-%s-%s", now.UTC().Format("20060102-150405"), rpc.NewRequestID().String()[:10])
	defer s.claim(id)()
	r, err := s.swapRecord(ctx, record{
		Status:    spec.Status{ID: id, Name: request.Name, Output: request.Output, State: spec.Queued, Progress: spec.Progress{Counters: spec.Counters{}}},
		Submitted: now, Leader: s.Network.Self(), isActive: true,
	})
	if err != nil {
		// Not wrapped: even if the record was written, this job will never run.
		return "", errors.New(err.Error())
	}
	p, planFile, err := s.makePlan(ctx, spec.Job{ID: id, Request: request}, files, program)
	if err != nil {
		s.withdraw(r)
		if errors.Is(err, fsys.ErrOutcomeUnknown) {
			err = errors.New(err.Error())
		}
		return "", err
	}
	r.Leader, r.Plan = "", &planFile
	r.Status.Maps.Total, r.Status.Reduces.Total = p.Job.Maps, p.Job.Reducers()
	// From here on the job is the cluster's, whatever becomes of its client.
	if r, err = s.swapRecord(s.ctx, r); err != nil {
		s.tracker.End(id)
		return "", fmt.Errorf("submit job %s: %w", id, err)
	}
	// If this fails, the job's supervisor finds it a leader.
	_ = s.elect(s.ctx, r)
	return id, nil
}

func (s *Service) checkRequest(ctx context.Context, request spec.Request) error {
	if request.IsBuiltin && builtin.Main(request.Name) == nil {
		return spec.ErrBadRequest.Errorf("no built-in job is named %q; there are %s", request.Name, strings.Join(builtin.Names(), ", "))
	}
	if len(request.Inputs) == 0 || request.Output == "" {
		return spec.ErrBadRequest.Errorf("a job needs an input and an output")
	}
	if err := request.Settings.Check(); err != nil {
		return err
	}
	switch _, err := s.Files.Stat(ctx, request.Output); {
	case err == nil:
		return existsError{request.Output}
	case !errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("output: %w", err)
	}
	return nil
}

type existsError struct{ output string }

func (e existsError) Error() string {
	return fmt.Sprintf("output %s already exists; remove it or choose another", e.output)
}
func (existsError) Unwrap() error { return fs.ErrExist }

// withdraw undoes a submission. What it cannot undo, the supervisor does.
func (s *Service) withdraw(r record) {
	s.tracker.End(r.Status.ID)
	if stored, err := r.encode(); err == nil && s.Files.Release(s.ctx, r.Status.ID) == nil {
		_ = s.Files.Forget(s.ctx, stored)
	}
}

// makePlan makes every choice about a job, and stores the result.
func (s *Service) makePlan(ctx context.Context, job spec.Job, files []fsys.Entry, program io.Reader) (plan, fsys.Entry, error) {
	slots, spansMachines := s.capacity()
	job.Settings = job.Settings.WithDefaults()
	job.Settings.Reducers = cmp.Or(job.Settings.Reducers, defaultReducers(files, slots))
	if spansMachines {
		job.Settings.Codec = cmp.Or(job.Settings.Codec, "snappy")
	}
	job.Settings.Codec = cmp.Or(job.Settings.Codec, "none")

	var splits []spec.Split
	steps, stepCtx := errgroup.WithContext(ctx)
	splitBytes := job.Settings.SplitBytes
	steps.Go(func() error {
		if err := s.Files.Hold(stepCtx, job.ID, files); err != nil {
			return err
		}
		blocks, err := s.Files.Locate(stepCtx, files)
		if err == nil {
			splits, err = makeSplits(files, blocks, splitBytes, slots)
		}
		return err
	})
	steps.Go(func() (err error) {
		if !job.IsBuiltin {
			if job.Program, err = s.stage(stepCtx, job.ID, program); err != nil {
				return fmt.Errorf("store the job's program: %w", err)
			}
		}
		described, err := s.tracker.Prepare(stepCtx, job, spec.Assignment{ID: spec.AttemptID{Kind: spec.Describe}})
		if job.Stages = described.Stages; err == nil {
			job.Shape = job.Stages[0]
		}
		return err
	})
	if err := steps.Wait(); err != nil {
		return plan{}, fsys.Entry{}, err
	}
	if job.Combines && splitBytes == 0 {
		splits = joinSplits(splits, min(maxJoinedBytes, divideUp(totalBytes(files), int64(slots))))
	}
	job.Maps = len(splits)

	if job.TotalOrder && job.Reducers() > 1 {
		sampled, err := s.tracker.Prepare(ctx, job, spec.Assignment{ID: spec.AttemptID{Kind: spec.Sample}, Split: sampleOf(files, job.Reducers())})
		if err != nil {
			return plan{}, fsys.Entry{}, fmt.Errorf("sample the input: %w", err)
		}
		job.Bounds = sampled.Bounds
	}
	p := plan{Job: job, Splits: splits}
	encoded, err := rpc.Marshal(p)
	if err != nil {
		return plan{}, fsys.Entry{}, err
	}
	file, err := s.stage(ctx, job.ID, bytes.NewReader(encoded))
	return p, file, err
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
