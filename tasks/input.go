package tasks

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/mrnode/mrnode/store/fsys"
)

const (
	// maxInputFiles bounds a job's plan, which its leader keeps in memory.
	maxInputFiles = 2_000_000
	// parallelLists hides the round trip of each folder's listing.
	parallelLists = 16
)

// findInput returns the files that patterns name, and those below the folders
// that they name. Hidden names count only where they are spelled out.
func findInput(ctx context.Context, namespace fsys.Namespace, patterns []string) ([]fsys.Entry, error) {
	var entries []fsys.Entry
	for _, pattern := range patterns {
		matches, err := fsys.Glob(ctx, namespace, pattern)
		matches = slices.DeleteFunc(matches, func(match fsys.Entry) bool {
			return isHidden(match.Path) && !isHidden(pattern)
		})
		if errors.Is(err, fs.ErrNotExist) || err == nil && len(matches) == 0 {
			return nil, missingInputError{pattern}
		}
		if err != nil {
			return nil, fmt.Errorf("input: %w", err)
		}
		entries = append(entries, matches...)
	}
	for slices.ContainsFunc(entries, func(e fsys.Entry) bool { return e.IsDir }) {
		var err error
		if entries, err = openFolders(ctx, namespace, entries); err != nil {
			return nil, fmt.Errorf("input: %w", err)
		}
	}
	return entries, nil
}

type missingInputError struct{ pattern string }

func (e missingInputError) Error() string { return fmt.Sprintf("input %s does not exist", e.pattern) }
func (missingInputError) Unwrap() error   { return fs.ErrNotExist }

func isHidden(name string) bool {
	name = path.Base(name)
	return strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".")
}

// openFolders replaces each folder by its visible entries, keeping the order.
func openFolders(ctx context.Context, namespace fsys.Namespace, entries []fsys.Entry) ([]fsys.Entry, error) {
	opened := make([][]fsys.Entry, len(entries))
	var total atomic.Int64
	total.Store(int64(len(entries)))
	lists, ctx := errgroup.WithContext(ctx)
	lists.SetLimit(parallelLists)
	for i, entry := range entries {
		if !entry.IsDir {
			opened[i] = entries[i : i+1]
			continue
		}
		lists.Go(func() error {
			for child, err := range namespace.List(ctx, entry) {
				if err != nil {
					return err
				}
				if isHidden(child.Path) {
					continue
				}
				if opened[i] = append(opened[i], child); total.Add(1) > maxInputFiles {
					return fmt.Errorf("a job reads at most %d files; run it on parts of the input", maxInputFiles)
				}
			}
			return nil
		})
	}
	err := lists.Wait()
	return slices.Concat(opened...), err
}
