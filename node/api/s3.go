package api

import (
	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/store/fsys"
)

// CopyS3 has all nodes share a copy to, from or within S3. It answers with a
// failure for each pattern or file that has one. It takes the right to run jobs,
// since it makes the nodes call out, with their own credentials if it brings none.
const CopyS3 rpc.Method[S3CopyRequest, S3CopyResult] = "job.copy"

// S3CopyRequest has absolute paths, and addresses in S3.
type S3CopyRequest struct {
	Patterns []string
	Target   string
	// Into means that Target was written as a folder.
	Into                bool
	Overwrite, Preserve bool
	User                string
	Access              *fsys.S3Access
}

// S3CopyResult has the first failures, and the number of all.
type S3CopyResult struct {
	Failures []rpc.Failure
	Failed   int
}
