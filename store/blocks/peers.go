package blocks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/mrnode/mrnode/gossip"
	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/placement"
)

const pingMethod rpc.Method[rpc.Empty, rpc.Empty] = "blocks.ping"

// silenceMemory is how long a node that gossip does not vouch for goes unasked
// after a silence. Without it, a switched-off machine would delay every write.
const silenceMemory = 10 * time.Second

// heartbeat lets three signs of life be late before a node counts as stalled.
func (s *Service) heartbeat() time.Duration { return s.config.StallTimeout / 4 }

// patience is how long to wait for a node that the operation can do without.
func (s *Service) patience() time.Duration { return s.config.StallTimeout / 10 }

var errStalled = errors.New("no answer")

func (s *Service) stalled() error {
	return fmt.Errorf("%w for %v", errStalled, s.config.StallTimeout)
}

func unanswered(err error) bool {
	return errors.Is(err, rpc.ErrUnreachable) || errors.Is(err, rpc.ErrLost) || errors.Is(err, errStalled) ||
		errors.Is(err, rpc.ErrNoMethod) || errors.Is(err, errClosed)
}

func (s *Service) ping(ctx context.Context, node placement.NodeID, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	_, err := pingMethod.Call(ctx, s.config.Network.Peer(node), rpc.Empty{})
	return err
}

// Ping asks a node for a sign of life, and waits briefly if gossip has none.
func (s *Service) Ping(ctx context.Context, node placement.NodeID) error {
	if heard, _ := gossip.Find(s.config.View, node); !heard.Alive {
		return s.ping(ctx, node, s.heartbeat())
	}
	return s.ping(ctx, node, s.config.StallTimeout)
}

// call runs serve on a node: directly if that is this one. It waits for a busy
// node as long as that answers pings, so a slow sync is not taken for a failure.
func call[Request, Response any](ctx context.Context, s *Service, node placement.NodeID,
	method rpc.Method[Request, Response], serve func(context.Context, Request) (Response, error), request Request,
) (Response, error) {
	return callWithin(ctx, s, diskTimeout, node, method, serve, request)
}

func callWithin[Request, Response any](ctx context.Context, s *Service, limit time.Duration, node placement.NodeID,
	method rpc.Method[Request, Response], serve func(context.Context, Request) (Response, error), request Request,
) (Response, error) {
	if node == s.self {
		return serve(ctx, request)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watch := time.AfterFunc(s.heartbeat(), func() {
		for start := time.Now(); time.Since(start) < limit; {
			if s.ping(ctx, node, s.config.StallTimeout-s.heartbeat()) != nil {
				cancel(s.stalled())
				return
			}
			select {
			case <-ctx.Done():
				return
			case <-time.After(s.heartbeat()):
			}
		}
		cancel(fmt.Errorf("%w from its disk for %v", errStalled, limit))
	})
	defer watch.Stop()
	response, err := method.Call(ctx, s.config.Network.Peer(node), request)
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return response, err
}

// inParallel runs work for each node's share, and waits for all.
func inParallel[Share any](shares map[placement.NodeID]Share, work func(placement.NodeID, Share)) {
	var working sync.WaitGroup
	for node, share := range shares {
		working.Go(func() { work(node, share) })
	}
	working.Wait()
}

// silentNodes remembers who recently let a short wait run out.
type silentNodes struct {
	mu    sync.Mutex
	since map[placement.NodeID]time.Time
}

func (n *silentNodes) add(node placement.NodeID) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.since == nil {
		n.since = map[placement.NodeID]time.Time{}
	}
	n.since[node] = time.Now()
}

func (n *silentNodes) has(node placement.NodeID) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	since, found := n.since[node]
	return found && time.Since(since) < silenceMemory
}
