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
	// GetJobPlan takes a job's id, and returns a file that holds its spec.Plan.
	GetJobPlan rpc.Method[string, fsys.Entry] = "job.plan"
	// ReadJobFile streams a range of that file, or of one that the plan names.
	ReadJobFile rpc.StreamMethod[JobFileRange] = "job.read"
)

// JobFileRange is a range of a file as a job has it, whatever has become of its path.
type JobFileRange struct {
	File           fsys.Entry
	Offset, Length int64
}
