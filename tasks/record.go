package tasks

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/placement"
	"github.com/mrnode/mrnode/store/fsys"
	"github.com/mrnode/mrnode/tasks/spec"
)

// recordFormat is the version of a job's record and of the plan that it names.
const recordFormat = 1

// record is what the catalog keeps of a job. Every change is a compare-and-swap
// on its version, so a leader whose term has passed can change nothing.
type record struct {
	Format    int
	Status    spec.Status
	Submitted time.Time
	// Leader is the submitting node until there is a Plan, and then nobody until a claim.
	Leader placement.NodeID
	Plan   *fsys.Entry

	version uint64
	// isActive stays true after the job's end, until its files are released.
	isActive bool
}

// plan is all that a leader needs, stored as a file of the job.
type plan struct {
	Job    spec.Job
	Splits []spec.Split
}

func decodeRecord(stored fsys.Record) (record, error) {
	r, err := rpc.Unmarshal[record](stored.Value)
	if err == nil && r.Format > recordFormat {
		err = fmt.Errorf("its format %d is from a newer mrnode", r.Format)
	}
	if err != nil {
		return record{}, fmt.Errorf("record of job %s: %w", stored.Job, err)
	}
	r.version, r.isActive = stored.Version, stored.Active
	return r, nil
}

func (r record) encode() (fsys.Record, error) {
	r.Format = recordFormat
	value, err := rpc.Marshal(r)
	return fsys.Record{Job: r.Status.ID, Version: r.version, Active: r.isActive, Value: value}, err
}

func (s *Service) readRecord(ctx context.Context, job string) (record, error) {
	stored, err := s.Files.Record(ctx, job)
	if errors.Is(err, fs.ErrNotExist) {
		return record{}, fmt.Errorf("job %s: %w", job, errNoJob{})
	}
	if err != nil {
		return record{}, err
	}
	return decodeRecord(stored)
}

type errNoJob struct{}

func (errNoJob) Error() string { return "no such job; `mrnode job list` shows them" }
func (errNoJob) Unwrap() error { return fs.ErrNotExist }

// swapRecord writes r if nobody else has written since it was read.
func (s *Service) swapRecord(ctx context.Context, r record) (record, error) {
	stored, err := r.encode()
	if err == nil {
		stored, err = s.Files.Swap(ctx, stored)
	}
	if err == nil {
		r.version = stored.Version
	}
	return r, err
}

// release frees what an ended job holds. Any node may repeat it.
func (s *Service) release(ctx context.Context, r record) error {
	if err := s.Files.Release(ctx, r.Status.ID); err != nil {
		return err
	}
	r.isActive, r.Plan = false, nil
	if _, err := s.swapRecord(ctx, r); !errors.Is(err, fsys.ErrConflict) {
		return err
	}
	return nil
}

func (s *Service) stage(ctx context.Context, job string, content io.Reader) (fsys.Entry, error) {
	staging, err := s.Files.Stage(ctx, job)
	if err != nil {
		return fsys.Entry{}, err
	}
	defer staging.Abort()
	if _, err := io.Copy(staging, content); err != nil {
		return fsys.Entry{}, err
	}
	return staging.Finish()
}

func (s *Service) readPlan(ctx context.Context, file fsys.Entry) (plan, error) {
	contents, err := s.Files.Read(ctx, file, 0, file.Size)
	if err != nil {
		return plan{}, err
	}
	defer contents.Close()
	encoded := make([]byte, file.Size)
	if _, err := io.ReadFull(contents, encoded); err != nil {
		return plan{}, err
	}
	return rpc.Unmarshal[plan](encoded)
}
