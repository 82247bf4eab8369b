package api

import (
	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/tasks/spec"
)

// The methods that concern jobs.
const (
	// SubmitJob takes the job's binary as the stream's bytes, and answers with the job's id.
	SubmitJob rpc.StreamMethod[spec.Request]       = "job.submit"
	GetJob    rpc.Method[JobQuery, spec.Status]    = "job.status"
	ListJobs  rpc.Method[rpc.Empty, []spec.Status] = "job.list"
	KillJob   rpc.Method[string, rpc.Empty]        = "job.kill"
	// GetPlatform says what to build a job for, as in "linux/amd64".
	GetPlatform rpc.Method[rpc.Empty, string] = "job.platform"
)

// JobQuery asks how a job stands.
type JobQuery struct {
	ID string
	// Wait holds the answer until the job ends or has new progress to show.
	Wait bool
}
