package client

import (
	"context"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/node/api"
	"github.com/mrnode/mrnode/tasks/spec"
)

// Overview is how the nodes and the catalog fare.
type Overview = api.Overview

// Block is a stretch of a file, and the nodes that have it on their disks now.
type Block = api.Block

// Overview is Status in more detail, for which every live node is asked.
func (c *Client) Overview(ctx context.Context) (Overview, error) {
	return ask(ctx, c.peer, api.GetOverview, rpc.Empty{})
}

// Locate returns a file's blocks in order.
func (c *Client) Locate(ctx context.Context, path string) ([]Block, error) {
	blocks, err := ask(ctx, c.peer, api.Locate, c.Abs(path))
	return blocks, onPath(path, err)
}

// SignInLink returns an address that signs one browser in to the dashboard, if
// this client is on its node's machine. Otherwise it returns "".
func (c *Client) SignInLink(ctx context.Context) (string, error) {
	if c.doors.dir == "" {
		return "", nil
	}
	return ask(ctx, c.peer, api.GetSignInLink, rpc.Empty{})
}

// JobAttempt is one run of a task.
type JobAttempt = spec.Attempt

// Attempts returns those of a job's current stage. Once its last leader has
// forgotten an ended job, only 100 are left, with the failed ones among them.
func (j Jobs) Attempts(ctx context.Context, id string) ([]JobAttempt, error) {
	return ask(ctx, j.peer, api.ListAttempts, id)
}
