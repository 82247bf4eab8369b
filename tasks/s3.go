package tasks

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mrnode/mrnode/store/fsys"
	"github.com/mrnode/mrnode/store/s3"
	"github.com/mrnode/mrnode/tasks/spec"
)

// s3ClientLifetime spares most reads a look at their job's record, and is how
// long a node may have a job's credentials in memory after the job.
const s3ClientLifetime = time.Minute

// s3Of returns the client with a job's settings, which only its record has.
func (s *Service) s3Of(ctx context.Context, job string) (*s3.Client, error) {
	if known, found := s.s3Clients.Load(job); found {
		return known.(*s3.Client), nil
	}
	r, err := s.readRecord(ctx, job)
	if err != nil {
		return nil, err
	}
	if r.S3Access == nil {
		return nil, fmt.Errorf("job %s has ended", job)
	}
	access, err := s.SealingKey.Unseal(job, r.S3Access)
	if err != nil {
		return nil, err
	}
	client, err := s3.Connect(ctx, &access)
	if err == nil {
		s.s3Clients.Store(job, client)
		time.AfterFunc(s3ClientLifetime, func() { s.s3Clients.Delete(job) })
	}
	return client, err
}

// filesOf returns the node's files, and those that the job reads in S3.
func (s *Service) filesOf(job string) fsys.FS {
	return s3.Files{FS: s.Files, Connect: func(ctx context.Context) (*s3.Client, error) { return s.s3Of(ctx, job) }}
}

// findInS3 is findInput for a pattern in S3.
func findInS3(ctx context.Context, client *s3.Client, pattern string, rule spec.Splitting, total *atomic.Int64) (files []fsys.Entry, _ error) {
	matches, err := client.Find(ctx, pattern)
	matches = slices.DeleteFunc(matches, func(match s3.Match) bool {
		return isHiddenInS3(path.Base(match.Top)) && (rule.AsHadoop || !isHidden(pattern))
	})
	if isMissing(err, len(matches)) {
		return nil, missingInputError{pattern}
	} else if err != nil {
		return nil, fmt.Errorf("input: %w", err)
	}
	for _, match := range matches {
		switch names := strings.Split(match.Below(), "/"); {
		case match.IsDir, slices.ContainsFunc(names, isHiddenInS3), len(names) > 1 && rule.Subfolders == spec.SkipSubfolders:
		case len(names) > 1 && rule.Subfolders == spec.RefuseSubfolders:
			return nil, fmt.Errorf("input: %w", subfolderError(match.Top+names[0]))
		default:
			files = append(files, match.Entry)
		}
	}
	if total.Add(int64(len(files))) > maxInputFiles {
		return nil, fmt.Errorf("input: %w", errTooManyFiles)
	}
	return files, nil
}

// isHiddenInS3 is for one name of a key. Nobody hides data by an empty one, or by dots alone.
func isHiddenInS3(name string) bool { return strings.Trim(name, ".") != "" && isHidden(name) }

// checkS3Output is checkOutput for a folder in S3.
func checkS3Output(ctx context.Context, client *s3.Client, request spec.Request) error {
	switch found, err := client.Look(ctx, request.Output); {
	case err != nil:
		return fmt.Errorf("output: %w", err)
	case request.Overwrite && strings.Count(request.Output, "/") == strings.Count(fsys.S3Scheme, "/"):
		return existsError("--overwrite does not empty a whole bucket; name a folder in it")
	case found.IsObject:
		return existsError(fmt.Sprintf("output %s is an object, and the output is a folder; remove it or choose another", request.Output))
	case found.HoldsObjects && !request.Overwrite:
		return outputExistsError(request.Output)
	}
	// Or the job would find out only at its end.
	if err := client.CheckWritable(ctx, request.Output+"/"+fsys.SuccessName); err != nil {
		return fmt.Errorf("output: %w", err)
	}
	return nil
}
