package api

import "github.com/mrnode/mrnode/gossip/rpc"

// The methods that rebuild a catalog whose majority is lost.
const (
	// PlanRecovery changes nothing.
	PlanRecovery rpc.Method[rpc.Empty, RecoveryPlan] = "recovery.plan"
	// Recover carries a plan out if the same nodes are still lost. The node then
	// restarts, perhaps before its answer is sent.
	Recover     rpc.Method[RecoveryPlan, rpc.Empty]  = "recovery.start"
	GetRecovery rpc.Method[rpc.Empty, RecoveryState] = "recovery.state"
	// Purge deletes the blocks that a recovery has left without a record.
	Purge rpc.Method[rpc.Empty, rpc.Empty] = "recovery.purge"
)

// RecoveryPlan says what a recovery would keep and give up.
type RecoveryPlan struct {
	// Serial is 1 for a cluster's first recovery.
	Serial uint32
	// Survivors and Lost are names, in order.
	Survivors, Lost []string
	// EmptyShards, of all Shards, have no replica on any survivor.
	EmptyShards, Shards int
}

// RecoveryState is how far the latest recovery has come.
type RecoveryState struct {
	Serial uint32
	Done   bool
	// LostAndFound is the folder of what has lost its name, if anything has.
	LostAndFound string
}
