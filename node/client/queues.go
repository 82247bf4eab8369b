package client

import (
	"context"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/node/api"
	"github.com/mrnode/mrnode/tasks/spec"
)

type (
	// QueueStatus is a queue's weight and limit, and how many unfinished jobs it has.
	QueueStatus = spec.QueueStatus
	// QueueChange names a queue, and the settings of it to change.
	QueueChange = spec.QueueChange
)

// Queues returns all queues, in the order of their names.
func (j Jobs) Queues(ctx context.Context) ([]QueueStatus, error) {
	return ask(ctx, j.peer, api.ListQueues, rpc.Empty{})
}

// SetQueue makes a queue, or changes one. A new queue has weight 1 and no limit.
func (j Jobs) SetQueue(ctx context.Context, change QueueChange) error {
	return persistWrite(ctx, always, func() (bool, error) {
		_, err := api.SetQueue.Call(ctx, j.peer, change)
		return true, err
	})
}

// RemoveQueue removes a queue that has no unfinished jobs.
func (j Jobs) RemoveQueue(ctx context.Context, name string) error {
	_, err := api.RemoveQueue.Call(ctx, j.peer, name)
	return writeError(err)
}
