package repair

import (
	"context"
	"fmt"
	"sync"

	"github.com/mrnode/mrnode/placement"
	"github.com/mrnode/mrnode/store/blocks"
	"github.com/mrnode/mrnode/store/catalog"
)

// census asks the members about their replicas. One that fails to answer is not
// asked again, so that it costs a whole walk one timeout.
type census struct {
	service *Service
	roster  catalog.Roster

	mu sync.Mutex
	// silent has an entry for each node that was tried: nil, or why it failed.
	silent map[placement.NodeID]error
}

func (s *Service) newCensus(roster catalog.Roster) *census {
	return &census{service: s, roster: roster, silent: map[placement.NodeID]error{}}
}

// inspect returns nil if the node does not answer.
func (c *census) inspect(ctx context.Context, node placement.NodeID, refs []blocks.Ref, depth blocks.Depth) (conditions []blocks.Condition) {
	c.mu.Lock()
	err, tried := c.silent[node]
	c.mu.Unlock()
	if err != nil {
		return nil
	}
	if !tried && !c.service.seemsAlive(node) {
		err = c.service.config.Blocks.Ping(ctx, node)
	}
	if err == nil {
		conditions, err = c.service.config.Blocks.Inspect(ctx, node, refs, depth)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.silent[node] = nil; err != nil {
		c.silent[node] = c.blame(node, err)
		return nil
	}
	return conditions
}

func (c *census) blame(node placement.NodeID, err error) error {
	member, _ := c.roster.Member(node)
	return fmt.Errorf("%s: %w", member.Name, err)
}

// inspectAll returns the answers of the members that gave one.
func (c *census) inspectAll(ctx context.Context, refs []blocks.Ref, depth blocks.Depth) map[placement.NodeID][]blocks.Condition {
	answers := map[placement.NodeID][]blocks.Condition{}
	var asking sync.WaitGroup
	for _, member := range c.roster.Members {
		asking.Go(func() {
			if conditions := c.inspect(ctx, member.ID, refs, depth); conditions != nil {
				c.mu.Lock()
				defer c.mu.Unlock()
				answers[member.ID] = conditions
			}
		})
	}
	asking.Wait()
	return answers
}

// Health counts a block's replicas on the members that answer.
type Health struct{ Sound, Damaged int }

// Audit checks blocks and shards on behalf of fsck. It is for one goroutine.
type Audit struct {
	census    *census
	ringNodes int
}

// NewAudit starts an audit, which takes a majority.
func (s *Service) NewAudit(ctx context.Context) (*Audit, error) {
	roster, err := s.config.Catalog.FetchRoster(ctx)
	return &Audit{s.newCensus(roster), roster.Ring().Len()}, err
}

// Wanted returns the replication, or one for each node of the ring if there are fewer.
func (a *Audit) Wanted(replication int) int { return min(replication, a.ringNodes) }

// Blocks returns each block's health, at the cost of one call for each member.
func (a *Audit) Blocks(ctx context.Context, page []blocks.Ref, depth blocks.Depth) ([]Health, error) {
	healths := make([]Health, len(page))
	for _, conditions := range a.census.inspectAll(ctx, page, depth) {
		for i, condition := range conditions {
			switch condition {
			case blocks.Sound:
				healths[i].Sound++
			case blocks.Damaged:
				healths[i].Damaged++
			case blocks.Absent, blocks.Marked:
			}
		}
	}
	return healths, ctx.Err()
}

// Shards returns how many shards lack a voter that answers or are changing their
// voters, and the names of the members that have not answered this audit.
func (a *Audit) Shards(ctx context.Context) (weak int, silent []string, err error) {
	shards, err := a.census.service.config.Catalog.Shards(ctx)
	if err != nil {
		return 0, nil, err
	}
	answers := a.census.inspectAll(ctx, make([]blocks.Ref, 1), blocks.Listed)
	for _, shard := range shards {
		whole := shard.Seated
		for _, voter := range shard.Voters {
			whole = whole && answers[voter] != nil
		}
		if !whole {
			weak++
		}
	}
	for _, member := range a.census.roster.Members {
		if answers[member.ID] == nil {
			silent = append(silent, member.Name)
		}
	}
	return weak, silent, ctx.Err()
}
