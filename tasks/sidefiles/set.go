package sidefiles

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/mrnode/mrnode/tasks/spec"
)

const (
	// copiedBytes is the size up to which a task gets a file of its own. Python
	// looks for a script's modules beside the target of a link, not beside the link.
	copiedBytes = 1 << 20
	// recheckedEntries is the size up to which a copy is checked before each
	// attempt. A larger one is checked once for each job.
	recheckedEntries = 200
	fetchesAtOnce    = 4
)

// Set is one job's side files. They stay in the cache until it is closed.
type Set struct {
	cache *Cache
	// turn guards held, which is in the order of the job's files.
	turn chan struct{}
	held []*sharedCopy
}

// NewSet fetches nothing yet.
func (c *Cache) NewSet() *Set { return &Set{cache: c, turn: make(chan struct{}, 1)} }

// Place puts the job's files in an attempt's folder. Unless it fails, the
// caller calls done when the attempt has ended.
func (s *Set) Place(ctx context.Context, files []spec.SideFile, dir string) (done func(), err error) {
	used, err := s.acquire(ctx, files)
	if err != nil {
		return nil, err
	}
	done = func() { s.release(used) }
	for i, file := range files {
		if err := place(file, used[i].path, dir); err != nil {
			done()
			return nil, fmt.Errorf("side file %s: %w", file.Name, err)
		}
	}
	return done, nil
}

func (s *Set) acquire(ctx context.Context, files []spec.SideFile) ([]*sharedCopy, error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if len(s.held) != len(files) {
		s.release(s.held)
		s.held = make([]*sharedCopy, len(files))
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(fetchesAtOnce)
	for i, file := range files {
		if s.held[i] != nil && s.held[i].made.entries > recheckedEntries {
			continue
		}
		group.Go(func() error {
			shared, err := s.cache.acquire(ctx, file)
			if err != nil {
				return fmt.Errorf("side file %s: %w", file.Name, err)
			}
			s.release(s.held[i : i+1])
			s.held[i] = shared
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, shared := range s.held {
		s.cache.retain(shared)
	}
	return slices.Clone(s.held), nil
}

func (s *Set) release(copies []*sharedCopy) {
	for _, shared := range copies {
		if shared != nil {
			s.cache.release(shared)
		}
	}
}

// Close lets the cache drop the job's files. No Place may be under way.
func (s *Set) Close() {
	s.release(s.held)
	s.held = nil
}

func place(file spec.SideFile, shared, dir string) error {
	if !filepath.IsLocal(file.Name) || filepath.Base(file.Name) != file.Name {
		return os.ErrInvalid
	}
	path := filepath.Join(dir, file.Name)
	if file.IsArchive || file.Stored.Size > copiedBytes {
		return os.Symlink(shared, path)
	}
	source, err := os.Open(shared)
	if err != nil {
		return err
	}
	defer source.Close()
	_, err = writeNew(path, 0o755, source)
	return err
}
