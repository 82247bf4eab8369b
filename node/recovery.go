package node

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/node/api"
	"github.com/mrnode/mrnode/store"
	"github.com/mrnode/mrnode/store/catalog"
)

// ErrRestart ends a node that must be started again, to enter a new epoch.
var ErrRestart = errors.New("the node restarts to recover the catalog")

func (n *Node) serveRecovery() {
	api.PlanRecovery.Handle(&n.clients, func(ctx context.Context, _ rpc.Empty) (api.RecoveryPlan, error) {
		plan, err := n.store.PlanRecovery(ctx, n.recovery.Serial+1)
		return describePlan(plan), err
	})
	api.Recover.Handle(&n.clients, n.recover)
	api.GetRecovery.Handle(&n.clients, n.recoveryState)
	api.Purge.Handle(&n.clients, func(ctx context.Context, _ rpc.Empty) (rpc.Empty, error) {
		if n.recovery.Serial == 0 {
			return rpc.Empty{}, errors.New("this cluster was never recovered, so there is nothing to purge")
		}
		return rpc.Empty{}, n.store.Purge(ctx)
	})
}

func namesOf(members []catalog.Member) (names []string) {
	for _, member := range members {
		names = append(names, member.Name)
	}
	slices.Sort(names)
	return names
}

func describePlan(plan catalog.RecoveryPlan) api.RecoveryPlan {
	return api.RecoveryPlan{
		Serial: plan.Serial, Survivors: namesOf(plan.Roster.Members), Lost: namesOf(plan.Lost),
		EmptyShards: plan.EmptyShards, Shards: catalog.ShardCount,
	}
}

func (n *Node) recover(ctx context.Context, confirmed api.RecoveryPlan) (rpc.Empty, error) {
	plan, err := n.store.PlanRecovery(ctx, n.recovery.Serial+1)
	if err != nil {
		return rpc.Empty{}, err
	}
	if now := describePlan(plan); now.Serial != confirmed.Serial || !slices.Equal(now.Lost, confirmed.Lost) {
		return rpc.Empty{}, fmt.Errorf("the lost nodes are now %s; nothing was changed, so run the command again", strings.Join(now.Lost, ", "))
	}
	return rpc.Empty{}, n.restartInto(plan.Recovery)
}

// restartInto saves a recovery, which the next start carries out. The other
// survivors fetch it when gossip shows them this node's new epoch.
func (n *Node) restartInto(recovery catalog.Recovery) error {
	n.recordMu.Lock()
	defer n.recordMu.Unlock()
	if n.life.Err() != nil {
		return context.Cause(n.life)
	}
	next := n.record
	next.Recovery = catalog.Encode(recovery)
	if err := n.home.save(next); err != nil {
		return err
	}
	n.record = next
	n.end(ErrRestart)
	return nil
}

func (n *Node) recoveryState(ctx context.Context, _ rpc.Empty) (api.RecoveryState, error) {
	state := api.RecoveryState{Serial: n.recovery.Serial}
	if n.life.Err() != nil {
		return state, context.Cause(n.life)
	}
	if _, err := n.store.Shards(ctx); err != nil {
		return state, err
	}
	roster, err := n.store.FetchRoster(ctx)
	if state.Done = roster.Mender == ""; err != nil || !state.Done {
		return state, err
	}
	n.awaitSeats(ctx)
	found, err := n.store.Stat(ctx, store.LostAndFound(roster.Epoch))
	if errors.Is(err, fs.ErrNotExist) {
		return state, nil
	}
	state.LostAndFound = found.Path
	return state, err
}
