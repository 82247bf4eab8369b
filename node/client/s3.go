package client

import (
	"context"
	"strings"

	"github.com/mrnode/mrnode/node/api"
	"github.com/mrnode/mrnode/store/fsys"
	"github.com/mrnode/mrnode/store/s3"
)

// S3Access is AWS settings, for a request that is not to use this process's.
type S3Access = fsys.S3Access

// IsS3 reports whether a name is an address such as s3://bucket/key.
func IsS3(name string) bool { return fsys.IsS3(name) }

// absUnlessS3 is Abs for a name that may be an address in S3.
func (c *Client) absUnlessS3(name string) string {
	if IsS3(name) {
		return name
	}
	return c.Abs(name)
}

// CopyS3 is Copy for patterns, any of which may be in S3, as may the target. The
// nodes share the work. They use this process's AWS settings, or else their own.
func (c *Client) CopyS3(ctx context.Context, patterns []string, target string, options CopyOptions) (err error) {
	request := api.S3CopyRequest{
		Target: c.absUnlessS3(target), Into: len(patterns) > 1 || strings.HasSuffix(target, "/"),
		Overwrite: options.Overwrite, Preserve: options.Preserve, User: c.user,
	}
	names := append([]string{target}, patterns...)
	for i, name := range names {
		if name == "" {
			return onPath(name, errEmptyPath)
		}
		if i > 0 {
			request.Patterns = append(request.Patterns, c.absUnlessS3(name))
		}
	}
	if request.Access, err = s3.ShellAccess(ctx, names...); err != nil {
		return err
	}
	result, err := api.CopyS3.Call(ctx, c.peer, request)
	if err != nil {
		return writeError(err)
	}
	failed := failures{dropped: result.Failed - len(result.Failures)}
	for _, failure := range result.Failures {
		failed.note(failure.Err())
	}
	return failed.all()
}
