package server

import (
	"context"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/node/api"
	"github.com/mrnode/mrnode/tasks"
	"github.com/mrnode/mrnode/tasks/jobbuild"
	"github.com/mrnode/mrnode/tasks/spec"
)

// HandleJobs serves the job methods of package api.
func HandleJobs(mux *rpc.Mux, jobs *tasks.Service) {
	api.SubmitJob.Handle(mux, func(ctx context.Context, request spec.Request, stream *rpc.Stream) error {
		id, err := jobs.Submit(ctx, request, stream)
		if err != nil {
			return err
		}
		return rpc.Send(stream, id)
	})
	api.GetJob.Handle(mux, func(ctx context.Context, query api.JobQuery) (spec.Status, error) {
		return jobs.Status(ctx, query.ID, query.Wait)
	})
	api.ListJobs.Handle(mux, func(ctx context.Context, _ rpc.Empty) ([]spec.Status, error) { return jobs.List(ctx) })
	api.KillJob.Handle(mux, func(ctx context.Context, id string) (rpc.Empty, error) { return rpc.Empty{}, jobs.Kill(ctx, id) })
	api.GetPlatform.Handle(mux, func(context.Context, rpc.Empty) (string, error) { return jobbuild.ThisPlatform, nil })
}
