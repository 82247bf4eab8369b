package blocks

import (
	"context"
	"fmt"
	"io/fs"
	"slices"

	"github.com/mrnode/mrnode/placement"
	"github.com/mrnode/mrnode/store/fsys"
)

// choice picks one block's holders, and their replacements.
type choice struct {
	id          ID
	replication int
	failures    []nodeError
	// strikes counts failures by boot, so that a long write outlasts any restarts.
	strikes map[boot]int
	// basis is the survey on which the last nodes were chosen.
	basis *survey
}

type boot struct {
	node placement.NodeID
	id   string
}

func (v *survey) bootOf(node placement.NodeID) boot { return boot{node, v.members[node].BootID} }

func checkReplication(replication int) error {
	if replication < 1 {
		return fmt.Errorf("a replication of %d is below 1: %w", replication, fs.ErrInvalid)
	}
	return nil
}

// copies returns how many nodes should hold a block, and how many must.
func copies(replication, members int) (want, need int) {
	want = max(1, min(replication, members))
	return want, min(want, members/2+1)
}

func (c *choice) failed(node placement.NodeID, cause error) {
	c.failures = append(c.failures, nodeError{node, cause})
	if c.strikes == nil {
		c.strikes = map[boot]int{}
	}
	c.strikes[c.basis.bootOf(node)]++
}

// more returns the nodes to add to holders. It fails if too few are left to try.
// No node is offered after two failures in one boot, which bounds callers' loops.
func (c *choice) more(ctx context.Context, v *survey, holders []placement.NodeID) ([]placement.NodeID, error) {
	c.basis = v
	want, need := copies(c.replication, v.ring.Len())
	if len(holders) >= want {
		return nil, nil
	}
	order, chosen := Order(v.ring, c.id), slices.Clone(holders)
	take := func(upTo, strikes int, suits func(placement.NodeID) bool) {
		for _, node := range order {
			if len(chosen) < upTo && !slices.Contains(chosen, node) && c.strikes[v.bootOf(node)] == strikes && suits(node) {
				chosen = append(chosen, node)
			}
		}
	}
	take(want, 0, func(node placement.NodeID) bool { return v.alive(node) && v.members[node].FreeBytes >= roomyBytes })
	take(want, 0, v.alive)
	take(want, 0, func(node placement.NodeID) bool { return v.answers(ctx, node) })
	// Perhaps only a connection broke, or a dying neighbour blamed it.
	take(want, 1, v.alive)
	take(need, 0, func(placement.NodeID) bool { return true })

	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if len(chosen) < need {
		return nil, c.tooFew(v, len(chosen), need)
	}
	return chosen[len(holders):], nil
}

func (c *choice) tooFew(v *survey, have, need int) error {
	if v.ring.Len() == 0 {
		return fsys.ErrUnavailable.Errorf("this node does not know the cluster's members yet; wait until it has joined")
	}
	kinds, advice := []error{fsys.ErrUnavailable}, "start the missing nodes"
	if anyCause(c.failures, ErrFull) {
		kinds, advice = append(kinds, ErrFull), "remove files or add nodes"
	}
	return &clusterError{fmt.Sprintf("a block must be stored on %d of the %d nodes, and only %d can take it (%s); %s",
		need, v.ring.Len(), have, v.describe(c.failures), advice), kinds}
}
