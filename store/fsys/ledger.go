package fsys

import (
	"context"
	"iter"
)

// Record is a job's durable state. Storage does not look inside Value.
type Record struct {
	Job string
	// Version changes with every write. It is zero before the first.
	Version uint64
	// Active marks a job that still needs a leader.
	Active bool
	Value  []byte
}

// Ledger keeps job records. Operations on one record are linearizable.
type Ledger interface {
	// Record returns a job's record, or fs.ErrNotExist.
	Record(ctx context.Context, job string) (Record, error)
	// Swap writes the record if the stored version is still record.Version, and
	// returns it with its new version. Otherwise it fails with ErrConflict.
	Swap(ctx context.Context, record Record) (Record, error)
	// Forget deletes the record, under the same condition as Swap.
	Forget(ctx context.Context, record Record) error
	// Records yields every record, in no particular order.
	Records(ctx context.Context) iter.Seq2[Record, error]
	// Supervised returns the active records that this node must keep supplied
	// with a leader. It is a cheap local read, and may be stale.
	Supervised() ([]Record, error)
}
