package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// A contestant runs workloads. Only run is timed.
type contestant interface {
	// load takes a workload's input, in place of the last one.
	load(ctx context.Context, input string) error
	// warm brings the input into the page cache.
	warm() error
	run(ctx context.Context, w workload, output string) error
	// collect leaves the last run's output in the local folder, and nowhere else.
	collect(ctx context.Context, output string) error
	// processes lists those that it keeps between runs.
	processes() []int
}

// An entry is a contestant under the name that flags and the report give it.
type entry struct {
	name string
	contestant
}

// onLocalFiles is the part of a contestant that reads and writes plain files.
type onLocalFiles struct{ input string }

func (f *onLocalFiles) load(_ context.Context, input string) error {
	f.input = input
	return nil
}

func (f *onLocalFiles) warm() error                           { return readAll(f.input) }
func (f *onLocalFiles) collect(context.Context, string) error { return nil }

// readAll reads a file, or every file in a folder that is in use.
func readAll(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var file *os.File
			if file, err = os.Open(path); err == nil {
				defer file.Close()
				_, err = io.Copy(io.Discard, file)
			}
		}
		if errors.Is(err, fs.ErrNotExist) && path != root {
			return nil
		}
		return err
	})
}

// contest compares entries on one workload.
type contest struct {
	entries  []entry
	repeats  int
	output   string // a local folder that each run makes anew
	progress io.Writer
}

// run returns each entry's fastest run. The entries take turns, so that a change
// in the machine's speed falls on all alike, and every output must be the same.
func (c contest) run(ctx context.Context, w workload, input string) ([]usage, error) {
	for _, e := range c.entries {
		if err := e.load(ctx, input); err != nil {
			return nil, fmt.Errorf("%s: %w", e.name, err)
		}
	}
	best := make([]usage, len(c.entries))
	var agreed digest
	for round := range c.repeats {
		for i, e := range c.entries {
			used, got, err := c.runOnce(ctx, e, w)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", e.name, err)
			}
			if round == 0 && i == 0 {
				agreed = got
			}
			if got != agreed {
				return nil, fmt.Errorf("the outputs differ: %s wrote %v, and %s %v, which are kept in %s",
					c.entries[0].name, agreed, e.name, got, c.output)
			}
			fmt.Fprintf(c.progress, "%s, run %d of %d: %s %.3f s\n", w.name, round+1, c.repeats, e.name, used.elapsed.Seconds())
			if round == 0 || used.elapsed < best[i].elapsed {
				best[i] = used
			}
		}
	}
	return best, os.RemoveAll(c.output)
}

func (c contest) runOnce(ctx context.Context, e entry, w workload) (used usage, got digest, err error) {
	if err := os.RemoveAll(c.output); err != nil {
		return used, got, err
	}
	// No run should pay for writing back the pages of the one before.
	syscall.Sync()
	if err := e.warm(); err != nil {
		return used, got, err
	}
	var idle []int
	for _, other := range c.entries {
		idle = append(idle, other.processes()...)
	}
	idle = slices.DeleteFunc(idle, func(id int) bool { return slices.Contains(e.processes(), id) })
	if used, err = measure(idle, func() error { return e.run(ctx, w, c.output) }); err != nil {
		return used, got, err
	}
	if err := e.collect(ctx, c.output); err != nil {
		return used, got, err
	}
	got, err = digestOutput(c.output, w.ordered)
	return used, got, err
}
