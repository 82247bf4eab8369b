package client

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/node/api"
)

// BlockCounts counts blocks by their state on the nodes that answer now.
type BlockCounts struct {
	Blocks int64 `json:"blocks"`
	// Missing blocks have no replica.
	Missing int64 `json:"missing"`
	// UnderReplicated blocks have too few sound replicas.
	UnderReplicated int64 `json:"under_replicated"`
	// Corrupt blocks have a damaged replica.
	Corrupt int64 `json:"corrupt"`
	// Unreadable blocks have no sound copy. They include the missing ones.
	Unreadable int64 `json:"unreadable"`
}

// Health is the result of Fsck. Its JSON is that of `mrnode fsck --json`.
type Health struct {
	// Healthy means that every block and every shard of the catalog has all its copies.
	Healthy bool `json:"healthy"`
	BlockCounts
	Files int64 `json:"files"`
	// WeakShards counts the shards of the catalog that are not at full strength.
	WeakShards int `json:"weak_shards"`
	// SilentNodes are the members that did not answer.
	SilentNodes []string `json:"silent_nodes,omitempty"`
}

// FsckOptions say how to check.
type FsckOptions struct {
	// Verify reads every replica. Without it, only known damage is reported.
	Verify bool
	// OnDamage, if set, is called for each file that lacks a sound replica of some block.
	OnDamage func(path string, counts BlockCounts)
}

// Fsck checks the files at or below a path, and the catalog. Poor health is no error.
func (c *Client) Fsck(ctx context.Context, path string, options FsckOptions) (Health, error) {
	stream, err := api.Fsck.Open(ctx, c.peer, api.FsckRequest{Path: c.Abs(path), Verify: options.Verify})
	if err != nil {
		return Health{}, onPath(path, readError(err))
	}
	defer stream.Close()
	for {
		found, err := rpc.Receive[api.Finding](stream)
		switch {
		case err != nil:
			return Health{}, onPath(path, readError(err))
		case found.Path == "":
			return Health{found.Healthy, BlockCounts(found.Counts), found.Files, found.WeakShards, found.SilentNodes}, nil
		case options.OnDamage != nil:
			options.OnDamage(found.Path, BlockCounts(found.Counts))
		}
	}
}

// LeaveProgress is what a leaving node has yet to hand over.
type LeaveProgress struct {
	// Name is the node's.
	Name          string
	Blocks, Bytes int64
	// Shards counts those of the catalog that are still changing hands.
	Shards int
	// Obstacle is what has held the node up, if anything. It keeps trying.
	Obstacle string
	Done     bool
}

// chosenNode refuses to guess, as a client moves between nodes.
func (c *Client) chosenNode() (string, error) {
	c.doors.mu.Lock()
	defer c.doors.mu.Unlock()
	if c.doors.chosen == "" {
		return "", errors.New("name the one node that is meant, with --dir or a single --node")
	}
	return c.doors.chosen, nil
}

// Leave has the one node that Connect was pointed at hand over its data and
// roles, and stop. Once watch has been called, the leave goes on without the
// client and across restarts of the node; calling Leave again follows it.
func (c *Client) Leave(ctx context.Context, watch func(LeaveProgress)) error {
	name, err := c.chosenNode()
	if err != nil {
		return err
	}
	stream, err := api.Leave.Open(ctx, c.peer, name)
	if err != nil {
		return readError(err)
	}
	defer stream.Close()
	for {
		progress, err := rpc.Receive[api.LeaveProgress](stream)
		if errors.Is(err, rpc.ErrLost) {
			return fmt.Errorf("%w: %w; a leave that has begun goes on when the node runs, and `mrnode status` shows it", ErrOutcomeUnknown, err)
		} else if err != nil {
			return err
		}
		if watch(LeaveProgress(progress)); progress.Done {
			_ = stream.CloseWrite()
			_, _ = io.Copy(io.Discard, stream) // ends when the node stops
			return nil
		}
	}
}

// Stay ends a leave that has not finished.
func (c *Client) Stay(ctx context.Context) error {
	name, err := c.chosenNode()
	if err == nil {
		_, err = api.Stay.Call(ctx, c.peer, name)
	}
	return writeError(err)
}

// CheckRemoveNode fails as RemoveNode would, and changes nothing. Fsck then says
// what the removal would lose: the blocks that are missing.
func (c *Client) CheckRemoveNode(ctx context.Context, name string) error {
	_, err := api.RemoveNode.Call(ctx, c.peer, api.RemoveNodeRequest{Name: name, Rehearse: true})
	return readError(err)
}

// RemoveNode forgets a member that is gone for good. It refuses one that runs.
func (c *Client) RemoveNode(ctx context.Context, name string) error {
	_, err := api.RemoveNode.Call(ctx, c.peer, api.RemoveNodeRequest{Name: name})
	return writeError(err)
}
