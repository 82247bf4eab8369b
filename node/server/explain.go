package server

import (
	"context"
	"io"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/node/api"
	"github.com/mrnode/mrnode/tasks"
	"github.com/mrnode/mrnode/tasks/spec"
)

func handleExplaining(mux *rpc.Mux, jobs *tasks.Service) {
	api.ReadJobLogs.Handle(mux, func(ctx context.Context, query spec.LogQuery, stream *rpc.Stream) error {
		return jobs.EachLog(ctx, query, func(log spec.TaskLog) error { return rpc.Send(stream, log) })
	})
	api.GetJobPlan.Handle(mux, func(ctx context.Context, job string, stream *rpc.Stream) error {
		plan, err := jobs.PlanForClient(ctx, job)
		if err != nil {
			return err
		}
		encoded, err := rpc.Marshal(plan)
		if err == nil {
			_, err = stream.Write(encoded)
		}
		return err
	})
	api.ReadJobFile.Handle(mux, func(ctx context.Context, want api.JobFileRange, stream *rpc.Stream) error {
		content, err := jobs.ReadPlanned(ctx, want.Job, want.Handle, want.Offset, want.Length, want.S3)
		if err != nil {
			return err
		}
		defer content.Close()
		_, err = io.Copy(stream, content)
		return err
	})
}
