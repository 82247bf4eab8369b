package api

import "github.com/mrnode/mrnode/gossip/rpc"

// The methods behind the dashboard.
const (
	// GetOverview asks every node that seems alive, and waits only briefly.
	GetOverview rpc.Method[rpc.Empty, Overview] = "cluster.overview"
	// GetSignInLink returns an address of this node's dashboard that admits one
	// browser as an administrator.
	GetSignInLink rpc.Method[rpc.Empty, string] = "cluster.signin"
	// Locate takes a file's path.
	Locate rpc.Method[string, []Block] = "fs.locate"
)

// Overview is how the nodes and the catalog fare.
type Overview struct {
	Cluster string
	// Nodes are in the order of their names.
	Nodes []NodeDetail
	// Shards are those of the catalog, or none if it does not answer.
	Shards []Shard
}

// NodeDetail is a member, with what it says of itself if it has answered.
type NodeDetail struct {
	NodeStatus
	CapacityBytes int64
	// RingShare is the fraction of blocks for which the node comes first.
	RingShare float64
	Activity  *Activity
}

// Activity is what one node is doing.
type Activity struct {
	BusySlots, JobsLed int
	// LackingBlocks of those on this node need more copies, or better placed ones.
	LackingBlocks, LackingBytes int64
	// CopiedBlocks counts the copies that the node has had made since its start.
	CopiedBlocks, CopiedBytes int64
	// RepairObstacle is why the last repair did not finish, if it did not.
	RepairObstacle string
}

// Shard names the nodes that keep one part of the catalog.
type Shard struct {
	Leader string
	Voters []string
}

// Block is a stretch of a file, and the nodes that have it on their disks now.
type Block struct {
	Offset, Length int64
	Holders        []NodeStatus
}
