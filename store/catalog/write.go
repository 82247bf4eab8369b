package catalog

import (
	"context"
	"errors"
	"fmt"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/placement"
	"github.com/mrnode/mrnode/store/fsys"
)

// maxCommandBytes leaves an entry room in a message, beside its neighbours.
const maxCommandBytes = rpc.MaxMessageBytes / 2

// Commit applies all the ops or none, if all their conditions hold beforehand.
// Ops in one shard cost one Raft round, and ops in several a transaction. It
// returns the version of the keys written in the first op's shard.
//
// Every error but fsys.ErrOutcomeUnknown means that nothing has changed.
func (c *Catalog) Commit(ctx context.Context, ops ...Op) (version uint64, err error) {
	if len(ops) == 0 {
		return 0, nil
	}
	ctx, cancel := c.withTimeout(ctx)
	defer cancel()
	if err := c.checkMended(ctx, ops); err != nil {
		return 0, err
	}
	home, byShard := ops[0].Key.Shard, map[Shard][]Op{}
	for _, op := range ops {
		byShard[op.Key.Shard] = append(byShard[op.Key.Shard], op)
	}
	if len(byShard) > 1 {
		return c.transact(ctx, home, byShard)
	}
	outcome, err := c.writeGroups(ctx, home, [][]Op{ops})
	if err != nil {
		return 0, err
	}
	return outcome.Version, outcome.refusal(home, ops)
}

// CommitEach commits groups independently, and reports those whose conditions
// held. A group must lie in one shard. The groups of a shard share one log
// entry, so they run in order, and no crash or other write comes between them.
// After an error, some shards may have applied theirs.
func (c *Catalog) CommitEach(ctx context.Context, groups [][]Op) (applied []bool, err error) {
	ctx, cancel := c.withTimeout(ctx)
	defer cancel()
	if err := c.checkMended(ctx, groups...); err != nil {
		return nil, err
	}
	byShard := map[Shard][]int{}
	for i, ops := range groups {
		for _, op := range ops {
			if op.Key.Shard != ops[0].Key.Shard {
				return nil, fmt.Errorf("group %d spans shards", i)
			}
		}
		byShard[ops[0].Key.Shard] = append(byShard[ops[0].Key.Shard], i)
	}
	applied = make([]bool, len(groups))
	return applied, inParallel(byShard, func(shard Shard, positions []int) error {
		own := make([][]Op, len(positions))
		for i, at := range positions {
			own[i] = groups[at]
		}
		outcome, err := c.writeGroups(ctx, shard, own)
		for i, at := range positions {
			_, failed := outcome.Failed[i]
			applied[at] = err == nil && !failed
		}
		return err
	})
}

// refusal explains why a command's only group was not applied, or returns nil.
func (r result) refusal(shard Shard, ops []Op) error {
	if r.Blocker != nil {
		return lock{shard, *r.Blocker}
	}
	if at, failed := r.Failed[0]; failed {
		return &ConflictError{Key: ops[at].Key}
	}
	return nil
}

// writeGroups waits out any locks.
func (c *Catalog) writeGroups(ctx context.Context, shard Shard, groups [][]Op) (result, error) {
	var waiter lockWaiter
	for {
		outcome, err := c.submit(ctx, shard, command{Groups: groups})
		if err != nil || outcome.Blocker == nil {
			return outcome, err
		}
		if err := waiter.meet(ctx, c, lock{shard, *outcome.Blocker}); err != nil {
			return result{}, err
		}
	}
}

// submit has a command applied at most once, however often it is sent.
func (c *Catalog) submit(ctx context.Context, shard Shard, cmd command) (result, error) {
	if err := shard.check(); err != nil {
		return result{}, err
	}
	for {
		cmd.ID, cmd.Born = rpc.NewRequestID(), c.routes[shard].get().Applied
		request := writeRequest{Shard: shard, ID: cmd.ID, Born: cmd.Born, Command: Encode(cmd)}
		if len(request.Command) > maxCommandBytes {
			return result{}, fmt.Errorf("a catalog write of %d bytes is over the limit of %d", len(request.Command), maxCommandBytes)
		}
		var reply writeReply
		err := c.callLeader(ctx, shard, func(ctx context.Context, node placement.NodeID) (_ directions, err error) {
			if node == c.self {
				reply, err = c.serveWrite(ctx, request)
			} else {
				reply, err = writeMethod.Call(ctx, c.network.Peer(node), request)
			}
			unheard := errors.Is(err, rpc.ErrUnreachable) || errors.Is(err, rpc.ErrNoMethod)
			request.Retry = request.Retry || reply.Proposed || err != nil && !unheard
			return reply.Directions, err
		})
		switch {
		case err != nil && request.Retry:
			return result{}, unknownOutcome{err}
		case err != nil:
			return result{}, err
		case !reply.Result.Expired:
			return reply.Result, nil
		case request.Retry:
			return result{}, unknownOutcome{fsys.ErrUnavailable.Errorf("the catalog answered too late")}
		}
	}
}

// unknownOutcome hides its cause's kind, which would claim that nothing changed.
type unknownOutcome struct{ cause error }

func (e unknownOutcome) Error() string { return fmt.Sprintf("%s: %s", fsys.ErrOutcomeUnknown, e.cause) }
func (e unknownOutcome) Unwrap() error { return fsys.ErrOutcomeUnknown }

// Harmless is for the error of a write whose outcome does not matter, such as
// one that only prepares another. It replaces "outcome unknown" by its cause.
func Harmless(err error) error {
	if unknown, ok := errors.AsType[unknownOutcome](err); ok {
		return unknown.cause
	}
	return err
}
