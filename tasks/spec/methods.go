package spec

import "github.com/mrnode/mrnode/gossip/rpc"

// ErrNotLeader means that a node does not lead the job, or not in that term.
const ErrNotLeader rpc.Kind = "not the job's leader"

// The calls between a job's leader and the TaskTrackers.
const (
	SendOffer     rpc.Method[Offer, rpc.Empty]  = "job.offer"
	SendHeartbeat rpc.Method[Heartbeat, Orders] = "job.heartbeat"
	// SendEnd takes the id of a job whose record says that it has ended.
	SendEnd rpc.Method[string, rpc.Empty] = "job.end"
)
