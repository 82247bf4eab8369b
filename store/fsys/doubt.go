package fsys

import (
	"context"

	"github.com/mrnode/mrnode/placement"
)

type doubtKey struct{}

// Doubting makes Read try a node last. It is for a caller that has found the
// node silent before gossip has, and cannot wait for a read to stall on it.
func Doubting(ctx context.Context, node placement.NodeID) context.Context {
	return context.WithValue(ctx, doubtKey{}, node)
}

// Doubted returns the node that was given to Doubting, if any.
func Doubted(ctx context.Context) placement.NodeID {
	node, _ := ctx.Value(doubtKey{}).(placement.NodeID)
	return node
}
