package fsys

import (
	"context"
	"time"
)

// Record is a job's durable state. Storage does not look inside Value or Summary.
type Record struct {
	Job string
	// Version changes with every write. It is zero before the first.
	Version uint64
	// Active marks a job that still needs a leader.
	Active bool
	Value  []byte
	// Summary is what listings show. Like Expires, it is written but not read back.
	Summary []byte
	// Expires, unless zero, is when storage may forget the record.
	Expires time.Time
}

// Note is a small value that jobs share.
type Note struct {
	Name string
	// Version changes with every write. It is zero while the note is absent.
	Version uint64
	// Value is empty for an absent note.
	Value []byte
	// Expires, unless zero, is when storage may forget the note.
	Expires time.Time
}

// Ledger keeps job records and notes. Operations on one of them are linearizable.
type Ledger interface {
	// Record returns a job's record, or fs.ErrNotExist.
	Record(ctx context.Context, job string) (Record, error)
	// Swap writes the record if the stored version is still record.Version, and
	// returns it with its new version. Otherwise it fails with ErrConflict.
	Swap(ctx context.Context, record Record) (Record, error)
	// Forget deletes the record, under the same condition as Swap.
	Forget(ctx context.Context, record Record) error
	// Summaries returns those of all active jobs and of the latest jobs, which
	// are the ones with the greatest ids, in the order of their ids.
	Summaries(ctx context.Context, latest int) ([][]byte, error)
	// Supervised returns the active records that this node must keep supplied
	// with a leader. It is a cheap local read, and may be stale.
	Supervised() ([]Record, error)

	// Note returns a note, which may be absent.
	Note(ctx context.Context, name string) (Note, error)
	// SwapNote is Swap for a note. An empty value deletes it.
	SwapNote(ctx context.Context, note Note) error
	// Notes returns those whose names start with prefix, in no particular order.
	Notes(ctx context.Context, prefix string) ([]Note, error)
}
