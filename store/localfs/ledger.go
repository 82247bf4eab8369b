package localfs

import (
	"context"
	"io/fs"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/mrnode/mrnode/store/fsys"
)

// ledger implements fsys.Ledger in memory.
type ledger struct {
	mu      sync.Mutex
	records map[string]fsys.Record
}

func (l *ledger) Record(_ context.Context, job string) (fsys.Record, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	record, found := l.records[job]
	if !found {
		return record, fs.ErrNotExist
	}
	return record, nil
}

func (l *ledger) Swap(_ context.Context, record fsys.Record) (fsys.Record, error) {
	return l.swapWith(record, func() error { return nil })
}

// swapWith runs step between the check and the write, and writes only if it succeeds.
func (l *ledger) swapWith(record fsys.Record, step func() error) (fsys.Record, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.records[record.Job].Version != record.Version {
		return fsys.Record{}, fsys.ErrConflict
	}
	if err := step(); err != nil {
		return fsys.Record{}, err
	}
	record.Version++
	l.records[record.Job] = record
	return record, nil
}

func (l *ledger) Forget(_ context.Context, record fsys.Record) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.records[record.Job].Version != record.Version {
		return fsys.ErrConflict
	}
	delete(l.records, record.Job)
	return nil
}

func (l *ledger) all() []fsys.Record {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Values(l.records))
}

func (l *ledger) Records(context.Context) iter.Seq2[fsys.Record, error] {
	return func(yield func(fsys.Record, error) bool) {
		for _, record := range l.all() {
			if !yield(record, nil) {
				return
			}
		}
	}
}

func (l *ledger) Supervised() ([]fsys.Record, error) {
	return slices.DeleteFunc(l.all(), func(record fsys.Record) bool { return !record.Active }), nil
}
