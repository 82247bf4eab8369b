package store

import (
	"context"
	"io/fs"
	"iter"
	"path"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/store/catalog"
	"github.com/mrnode/mrnode/store/fsys"
)

// Stat returns the folder, or the current version of the file, at a path.
func (s *Store) Stat(ctx context.Context, name string) (fsys.Entry, error) {
	name, err := cleanPath("stat", name)
	if err != nil {
		return fsys.Entry{}, err
	}
	t, err := s.lookUp(ctx, "stat", name)
	if err != nil {
		return fsys.Entry{}, err
	}
	found, err := t.existing(name)
	if err != nil {
		return fsys.Entry{}, err
	}
	return found.record.entry(name), nil
}

// List yields a folder's entries in the byte order of their names, reading a
// page at a time. If the folder is emptied by a removal meanwhile, it fails.
func (s *Store) List(ctx context.Context, dir fsys.Entry) iter.Seq2[fsys.Entry, error] {
	return func(yield func(fsys.Entry, error) bool) {
		for after, more := "", true; more; {
			var page []fsys.Entry
			var err error
			if page, more, err = s.ListPage(ctx, dir, after); err != nil {
				yield(fsys.Entry{}, err)
				return
			}
			for _, entry := range page {
				if !yield(entry, nil) {
					return
				}
				after = path.Base(entry.Path)
			}
		}
	}
}

// ListPage returns up to catalog.PageItems entries whose names sort after the
// given one, and whether more may follow. The folder comes from Stat or a listing.
func (s *Store) ListPage(ctx context.Context, dir fsys.Entry, after string) (page []fsys.Entry, more bool, err error) {
	ref, err := rpc.Unmarshal[entryRecord](dir.Ref)
	if err != nil || ref.Folder == nil {
		return nil, false, pathError("list", dir.Path, fsys.ErrNotDir)
	}
	prefix := ref.Folder.entryKey("")
	answer, err := s.catalog.Read(ctx, prefix.Shard, catalog.Query{
		Names: []string{ref.Folder.key().Name},
		Range: catalog.Range{Prefix: prefix.Name, After: prefix.Name + after, Limit: catalog.PageItems},
	})
	if err != nil {
		return nil, false, err
	}
	if *ref.Folder != rootID && !answer.Items[0].Exists() {
		return nil, false, pathError("list", dir.Path, fs.ErrNotExist)
	}
	for _, item := range answer.Page {
		record, err := rpc.Unmarshal[entryRecord](item.Value)
		if err != nil {
			return nil, false, pathError("list", dir.Path, err)
		}
		page = append(page, record.entry(path.Join(dir.Path, item.Name[len(prefix.Name):])))
	}
	return page, answer.More, nil
}

// Mkdir creates a folder. With parents, it also creates those that lead to it,
// and accepts a folder that exists.
func (s *Store) Mkdir(ctx context.Context, name string, parents bool) error {
	return s.changeOne(ctx, "mkdir", name, func(t *tree, at *slot) error {
		switch {
		case at.isFolder() && parents:
			return nil
		case at.record != nil:
			return pathError(t.op, at.path, fs.ErrExist)
		case !parents:
			if _, err := t.existing(at.parent.path); err != nil {
				return err
			}
		}
		return t.ensureFolder(at)
	})
}

// Remove unlinks a file or, if recursive, a folder with all that is in it. That
// is one write whatever the size; the space is freed in the background.
func (s *Store) Remove(ctx context.Context, name string, recursive bool) error {
	return s.changeOne(ctx, "remove", name, func(t *tree, at *slot) error {
		if _, err := t.existing(at.path); err != nil {
			return err
		}
		switch {
		case at.parent == nil:
			return pathError(t.op, at.path, invalid("the root cannot be removed"))
		case at.isFolder() && !recursive:
			return pathError(t.op, at.path, ErrIsDir)
		}
		t.replace(at, catalog.Delete(at.key()))
		return nil
	})
}

func (s *Store) changeOne(ctx context.Context, op, name string, plan func(*tree, *slot) error) error {
	name, err := cleanPath(op, name)
	if err == nil {
		_, err = s.change(ctx, op, []string{name}, func(t *tree) error { return plan(t, t.slot(name)) })
	}
	return err
}
