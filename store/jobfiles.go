package store

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/mrnode/mrnode/gossip/fault"
	"github.com/mrnode/mrnode/store/catalog"
	"github.com/mrnode/mrnode/store/fsys"
)

// Hold keeps files readable until Release, even if they are removed. It fails
// with fs.ErrNotExist if one has already been collected. After any error, some
// may be held all the same.
func (s *Store) Hold(ctx context.Context, job string, files []fsys.Entry) error {
	if err := cmp.Or(checkJob(job), MayRead(ctx, files...)); err != nil {
		return err
	}
	return s.hold(ctx, jobOwner(job), files)
}

// HoldUntil keeps files readable for up to an hour longer than asked.
func (s *Store) HoldUntil(ctx context.Context, until time.Time, files []fsys.Entry) error {
	return s.hold(ctx, timeOwner(until), files)
}

func (s *Store) hold(ctx context.Context, by owner, files []fsys.Entry) error {
	for page := range slices.Chunk(files, 4*catalog.PageItems) {
		var groups [][]catalog.Op
		var paths []string
		for _, file := range page {
			parts, err := partsOf(file)
			if err != nil {
				return err
			}
			for _, p := range parts {
				alive := []catalog.Op{catalog.Check(p.Content.key()).IfPresent()}
				groups, paths = append(groups, by.claim(alive, p.Content)), append(paths, file.Path)
			}
		}
		held, err := s.catalog.CommitEach(ctx, groups)
		if err != nil {
			return catalog.Harmless(err)
		}
		if at := slices.Index(held, false); at >= 0 {
			return pathError("open", paths[at], fs.ErrNotExist)
		}
	}
	return nil
}

type staging struct{ *contentWriter }

// Stage starts a file that lasts until Release, unless it is published. Its
// record lies in the job's shard, as will the output folder's entries.
func (s *Store) Stage(ctx context.Context, job string) (fsys.Staging, error) {
	if err := checkJob(job); err != nil {
		return nil, err
	}
	return staging{s.newContentWriter(ctx, jobOwner(job), hashShard(job), defaultOptions)}, nil
}

func (s staging) Finish() (fsys.Entry, error) {
	err := s.sync()
	if s.end(err == nil); err != nil {
		return fsys.Entry{}, err
	}
	return entryRecord{Parts: s.parts}.entry(""), nil
}

func (s staging) Abort() { s.end(false) }

// Publish writes the job's record and links its output, in one transaction.
func (s *Store) Publish(ctx context.Context, publication fsys.Publication) (fsys.Record, error) {
	record := publication.Record
	if err := checkJob(record.Job); err != nil {
		return fsys.Record{}, err
	}
	dir, err := cleanPath("publish", publication.Dir)
	if err != nil {
		return fsys.Record{}, err
	}
	files, err := stagedParts(dir, publication.Files)
	if err != nil {
		return fsys.Record{}, err
	}
	fault.Reach(fault.JobCommitting, record.Job)
	defer fault.Reach(fault.JobCommitted, record.Job)
	paths, inBin := []string{dir}, path.Join(binAt(publication.User, time.Now()), dir)
	if publication.Overwrite {
		paths = append(paths, inBin)
	}
	shard := hashShard(record.Job)
	version, err := s.change(AsUser(ctx, publication.User), "publish", paths, func(t *tree) error {
		t.ops = swapOps(record)
		if err := t.createOutput(dir, inBin, publication.Overwrite, shard); err != nil {
			return err
		}
		for name, parts := range files {
			if err := t.ensureFolderIn(shard, t.slot(name).parent); err != nil {
				return err
			}
			if err := t.linkFile(name, parts, defaultOptions); err != nil {
				return err
			}
		}
		return nil
	})
	// What is in the way may be this job's own output, published by a successor.
	if _, refused := errors.AsType[*fs.PathError](err); refused {
		if item, readErr := s.catalog.Get(ctx, jobKey(jobTable, record.Job)); readErr != nil {
			err = readErr
		} else if item.Version != record.Version {
			err = fsys.ErrConflict
		}
	}
	return written(record, version, err)
}

// createOutput plans a job's folder. With overwrite, the old one goes to inBin.
func (t *tree) createOutput(dir, inBin string, overwrite bool, shard catalog.Shard) error {
	if old := t.slot(dir); overwrite && old.isFolder() {
		if old.parent == nil || inTrash(dir) {
			return pathError(t.op, dir, invalid("the root and the trash cannot be overwritten"))
		}
		if err := t.moveToTrash(old, t.slot(inBin)); err != nil {
			return err
		}
	}
	return t.createFolder(t.slot(dir), shard, entryRecord{})
}

// MayPublish refuses an output that the modes keep the context's caller from making.
// One that is merely taken passes, since a submission may attach to its job.
func (s *Store) MayPublish(ctx context.Context, dir string, overwrite bool) error {
	dir, err := cleanPath("publish", dir)
	if err != nil {
		return err
	}
	inBin := path.Join(binAt(callerOf(ctx).user, time.Now()), dir)
	_, err = s.rehearse(ctx, []string{dir, inBin}, func(t *tree) error {
		if overwrite {
			if err := s.allowEmptying(ctx, t.slot(dir)); err != nil {
				return err
			}
		}
		return t.createOutput(dir, inBin, overwrite, 0)
	})
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// ensureFolderIn keeps a publication's new folders from drawing more shards
// into its transaction.
func (t *tree) ensureFolderIn(shard catalog.Shard, at *slot) error {
	if at.record != nil {
		return t.ensureFolder(at)
	}
	if err := t.ensureFolderIn(shard, at.parent); err != nil {
		return err
	}
	return t.createFolder(at, shard, entryRecord{})
}

// stagedParts checks a publication's files, and returns their parts by path.
func stagedParts(dir string, files map[string]fsys.Entry) (map[string][]part, error) {
	byPath, used := map[string][]part{}, map[contentID]bool{}
	for name, file := range files {
		full, err := cleanPath("publish", dir+"/"+name)
		if err != nil {
			return nil, err
		}
		if !fs.ValidPath(name) || name == "." {
			return nil, pathError("publish", dir, invalid("%q is not a file name", name))
		}
		if byPath[full], err = partsOf(file); err != nil {
			return nil, err
		}
		for _, p := range byPath[full] {
			if p.OpenVersion == 0 || used[p.Content] {
				return nil, pathError("publish", full, invalid("only a staged file can be published, and only once"))
			}
			used[p.Content] = true
		}
	}
	return byPath, nil
}

// Drop is Release for some of a job's files.
func (s *Store) Drop(ctx context.Context, job string, files []fsys.Entry) error {
	var ids []contentID
	for _, file := range files {
		parts, err := partsOf(file)
		if err != nil {
			return err
		}
		for _, p := range parts {
			ids = append(ids, p.Content)
		}
	}
	return s.dropClaims(ctx, jobOwner(job), ids)
}

// Release drops a job's holds and unpublished files. Any node may call it, and
// more than once.
func (s *Store) Release(ctx context.Context, job string) error {
	if err := checkJob(job); err != nil {
		return err
	}
	return catalog.EachShard(func(shard catalog.Shard) error { return s.releaseOwner(ctx, jobOwner(job), shard) })
}
