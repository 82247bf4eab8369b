package client

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/node/api"
	"github.com/mrnode/mrnode/tasks/spec"
)

type (
	// JobRequest names a job, its flags, its input and output, and its settings.
	JobRequest = spec.Request
	// JobSettings tune the engine. The zero value of each field asks for its default.
	JobSettings = spec.Settings
	// JobStatus is how a job stands.
	JobStatus = spec.Status
)

// ErrBadJob means that a job was refused for its flags or settings.
var ErrBadJob error = spec.ErrBadRequest

// Jobs submits and controls a cluster's jobs.
type Jobs struct{ peer *rpc.Client }

// Jobs returns the client's way to jobs.
func (c *Client) Jobs() Jobs { return Jobs{c.peer} }

// Platform says what to build a job for, as in "linux/amd64".
func (j Jobs) Platform(ctx context.Context) (string, error) {
	return ask(ctx, j.peer, api.GetPlatform, rpc.Empty{})
}

// Submit hands a job to the cluster, which runs it whether or not this client
// stays, and returns its id. program is the job's binary, or nil for a built-in.
func (j Jobs) Submit(ctx context.Context, request JobRequest, program io.Reader) (string, error) {
	if err := spec.CheckNotInsideJob(); err != nil {
		return "", err
	}
	request.Inputs, request.Output = slices.Clone(request.Inputs), Abs(request.Output)
	for i, input := range request.Inputs {
		request.Inputs[i] = Abs(input)
	}
	stream, err := api.SubmitJob.Open(ctx, j.peer, request)
	if err != nil {
		return "", readError(err)
	}
	defer stream.Close()
	if program != nil {
		if _, _, err := copyThrough(stream, program); err != nil {
			return "", fmt.Errorf("read the job's program: %w", err)
		}
	}
	_ = stream.CloseWrite() // if sending has failed, so does receiving
	id, err := rpc.Receive[string](stream)
	return id, writeError(err)
}

// Status returns how a job stands. With wait, it returns the moment that the
// job ends, or after a short while: call it in a loop to follow a job.
func (j Jobs) Status(ctx context.Context, id string, wait bool) (JobStatus, error) {
	return ask(ctx, j.peer, api.GetJob, api.JobQuery{ID: id, Wait: wait})
}

// List returns all jobs, oldest first, without their counters or progress.
func (j Jobs) List(ctx context.Context) ([]JobStatus, error) {
	return ask(ctx, j.peer, api.ListJobs, rpc.Empty{})
}

// Kill ends a job, which then leaves no output. It fails if the job has ended otherwise.
func (j Jobs) Kill(ctx context.Context, id string) error {
	_, err := api.KillJob.Call(ctx, j.peer, id)
	return writeError(err)
}
