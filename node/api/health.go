package api

import "github.com/mrnode/mrnode/gossip/rpc"

// The methods that check the store and shrink the cluster.
const (
	// Fsck sends a Finding for each file that is not whole, then one with the totals.
	Fsck rpc.StreamMethod[FsckRequest] = "cluster.fsck"
	// Leave makes the node that is asked leave, if it has the given name, and sends a
	// LeaveProgress now and then. The client closes its side when it has seen Done,
	// and the node stops.
	Leave rpc.StreamMethod[string] = "cluster.leave"
	// Stay ends a leave that has not finished.
	Stay       rpc.Method[string, rpc.Empty]            = "cluster.stay"
	RemoveNode rpc.Method[RemoveNodeRequest, rpc.Empty] = "cluster.remove"
)

// FsckRequest names a file or a folder. Verify reads every replica.
type FsckRequest struct {
	Path   string
	Verify bool
}

// BlockCounts counts blocks by their state.
type BlockCounts struct {
	Blocks, Missing, UnderReplicated, Corrupt, Unreadable int64
}

// Finding is about the file at Path or, without a path, about all that was checked.
type Finding struct {
	Path   string
	Counts BlockCounts

	Healthy     bool
	Files       int64
	WeakShards  int
	SilentNodes []string
}

// LeaveProgress is what a leaving node has yet to hand over.
type LeaveProgress struct {
	Name          string
	Blocks, Bytes int64
	Shards        int
	Obstacle      string
	Done          bool
}

// RemoveNodeRequest names a member that is gone. Rehearse changes nothing.
type RemoveNodeRequest struct {
	Name     string
	Rehearse bool
}
