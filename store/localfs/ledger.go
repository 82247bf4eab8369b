package localfs

import (
	"context"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/mrnode/mrnode/store/fsys"
)

// ledger implements fsys.Ledger in memory.
type ledger struct {
	mu      sync.Mutex
	records map[string]fsys.Record
	notes   map[string]fsys.Note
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

// Summaries returns them all: a work folder serves one job.
func (l *ledger) Summaries(context.Context, int) (summaries [][]byte, _ error) {
	for _, record := range l.all() {
		summaries = append(summaries, record.Summary)
	}
	return summaries, nil
}

func (l *ledger) Supervised() ([]fsys.Record, error) {
	return slices.DeleteFunc(l.all(), func(record fsys.Record) bool { return !record.Active }), nil
}

func (l *ledger) Note(_ context.Context, name string) (fsys.Note, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	note := l.notes[name]
	note.Name = name
	return note, nil
}

func (l *ledger) SwapNote(_ context.Context, note fsys.Note) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.notes[note.Name].Version != note.Version {
		return fsys.ErrConflict
	}
	note.Version++
	if l.notes[note.Name] = note; len(note.Value) == 0 {
		delete(l.notes, note.Name)
	}
	return nil
}

func (l *ledger) Notes(_ context.Context, prefix string) ([]fsys.Note, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(l.notes)), func(note fsys.Note) bool { return !strings.HasPrefix(note.Name, prefix) }), nil
}
