package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/node/api"
)

// RecoveryPlan says what a recovery would keep and give up.
type RecoveryPlan = api.RecoveryPlan

const (
	recoveryPollInterval = 100 * time.Millisecond
	// recoveryPatience outlasts the restart of every survivor.
	recoveryPatience = time.Minute
)

// PlanRecovery finds the nodes that are left of a cluster that has lost its
// majority. It changes nothing, and fails if there is a majority.
func (c *Client) PlanRecovery(ctx context.Context) (RecoveryPlan, error) {
	plan, err := api.PlanRecovery.Call(ctx, c.peer, rpc.Empty{})
	return plan, readError(err)
}

// Recover rebuilds the catalog from the plan's survivors, and shuts the lost nodes
// out for good. Recent changes may be undone. It returns the folder of the files
// that have lost their names, or "" if there are none.
func (c *Client) Recover(ctx context.Context, plan RecoveryPlan) (lostAndFound string, err error) {
	if _, err := api.Recover.Call(ctx, c.peer, plan); err != nil && !errors.Is(err, rpc.ErrLost) {
		return "", readError(err)
	}
	for heard := time.Now(); time.Since(heard) < recoveryPatience && ctx.Err() == nil; time.Sleep(recoveryPollInterval) {
		var state api.RecoveryState
		switch state, err = api.GetRecovery.Call(ctx, c.peer, rpc.Empty{}); {
		case err != nil:
		case state.Serial < plan.Serial:
			err = errors.New("the recovery has not begun")
		case state.Done:
			return state.LostAndFound, nil
		default:
			heard = time.Now()
		}
	}
	return "", fmt.Errorf("%w: %w; the recovery goes on once all the survivors run, and if one is lost, recover again", ErrOutcomeUnknown, errors.Join(err, ctx.Err()))
}

// Purge deletes for good the blocks that a recovery has left without a record.
func (c *Client) Purge(ctx context.Context) error {
	_, err := api.Purge.Call(ctx, c.peer, rpc.Empty{})
	return writeError(err)
}
