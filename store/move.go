package store

import (
	"context"
	"io/fs"
	"path"

	"github.com/mrnode/mrnode/store/catalog"
)

// Rename gives a file or a folder another path, in one step whatever its size.
// The target must not exist, and its folder must.
func (s *Store) Rename(ctx context.Context, source, target string) error {
	return s.rename(ctx, source, target, false)
}

// Replace is Rename, by which a file may also take the place of another.
func (s *Store) Replace(ctx context.Context, source, target string) error {
	return s.rename(ctx, source, target, true)
}

func (s *Store) rename(ctx context.Context, source, target string, overwrite bool) error {
	target, err := cleanPath("move", target)
	if err != nil {
		return err
	}
	return Only(s.moveEach(ctx, []string{source}, overwrite, func(string) string { return target }))
}

// MoveInto moves files and folders into a folder, in one step, and overwrites
// nothing. It returns an error, or nil, for each source.
func (s *Store) MoveInto(ctx context.Context, sources []string, folder string) ([]error, error) {
	folder, err := cleanPath("move", folder)
	if err != nil {
		return nil, err
	}
	return s.moveEach(ctx, sources, false, func(source string) string { return path.Join(folder, path.Base(source)) })
}

func (s *Store) moveEach(ctx context.Context, sources []string, overwrite bool, targetOf func(source string) string) ([]error, error) {
	return s.changeEach(ctx, "move", sources, targetOf, func(t *tree, from *slot) error {
		to := t.slot(targetOf(from.path))
		if err := t.requireEntry(from, "moved"); err != nil {
			return err
		}
		switch {
		case to.record != nil && (!overwrite || to == from || to.isFolder() || from.isFolder()):
			return pathError(t.op, to.path, fs.ErrExist)
		case to.path == TrashRoot || t.grant != nil && to.parent.path == TrashRoot:
			return pathError(t.op, to.path, errTrashName)
		case from.isFolder() && isBelow(to.path, from.path):
			return pathError(t.op, from.path, invalid("a folder cannot be moved into itself"))
		}
		if err := t.requireFolder(to.parent); err != nil {
			return err
		}
		if inTrash(to.path) { // it would be removed there, by the cluster
			if err := s.allowEmptying(ctx, from); err != nil {
				return err
			}
		}
		return t.move(from, to)
	})
}

// move plans to put an entry in a slot, whose missing parents it makes.
//
// It pins both paths up to the root, so they hold at the moment of the commit.
// Hence no two moves can form a loop, as each would change an entry that the other
// has pinned, and nothing moves into or out of a tree that has been removed. One
// lock for all moves would do the first, but would make them all take turns.
func (t *tree) move(from, to *slot) error {
	if _, err := cleanPath(t.op, to.path); err != nil {
		return err
	}
	if err := t.allowUnlink(from); err != nil {
		return err
	}
	if to.record != nil {
		if err := t.allowUnlink(to); err != nil {
			return err
		}
	}
	if err := t.makeWayFor(to); err != nil {
		return err
	}
	t.release(to)
	t.pin(from.parent)
	t.pin(to.parent)
	t.restartStay(to)
	record := *from.record
	record.Stay = nil
	t.set(from, nil)
	t.set(to, &record)
	return nil
}

func (t *tree) pin(at *slot) {
	for ; at.parent != nil && !at.pinned; at = at.parent {
		t.ops, at.pinned = append(t.ops, catalog.Check(at.key()).IfVersion(at.version)), true
	}
}
