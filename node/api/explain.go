package api

import (
	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/store/fsys"
	"github.com/mrnode/mrnode/tasks/spec"
)

// The methods that explain a job.
const (
	// ReadJobLogs answers with a spec.TaskLog in each message.
	ReadJobLogs rpc.StreamMethod[spec.LogQuery] = "job.logs"
	// GetJobPlan takes a job's id, and streams its spec.Plan, which may not fit a message.
	GetJobPlan rpc.StreamMethod[string] = "job.plan"
	// ReadJobFile streams a range of a file that the plan names.
	ReadJobFile rpc.StreamMethod[JobFileRange] = "job.read"
)

// JobFileRange is a range of a file as a job has it, whatever has become of its path.
type JobFileRange struct {
	Job string
	// Handle is the Ref that GetJobPlan gave the file: a place in the plan.
	Handle         []byte
	Offset, Length int64
	S3             *fsys.S3Access `cbor:",omitempty"`
}
