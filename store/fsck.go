package store

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/store/blocks"
	"github.com/mrnode/mrnode/store/catalog"
	"github.com/mrnode/mrnode/store/fsys"
	"github.com/mrnode/mrnode/store/repair"
)

// Tally counts blocks by their state on the nodes that answer.
type Tally struct {
	Blocks int64
	// Missing blocks have no replica, UnderReplicated ones too few that are sound,
	// and Corrupt ones a damaged replica.
	Missing, UnderReplicated, Corrupt int64
	// Unreadable blocks have no sound replica. They include the missing ones.
	Unreadable int64
}

func (t Tally) whole() bool { return t == Tally{Blocks: t.Blocks} }

func (t *Tally) add(health repair.Health, wanted int) {
	t.Blocks++
	if health.Sound == 0 {
		t.Unreadable++
	}
	if health.Damaged > 0 {
		t.Corrupt++
	}
	if health.Sound+health.Damaged == 0 {
		t.Missing++
	} else if health.Sound < wanted {
		t.UnderReplicated++
	}
}

// Checkup is the result of Fsck.
type Checkup struct {
	Tally
	Files int64
	// WeakShards counts the catalog's shards that are not at full strength.
	WeakShards  int
	SilentNodes []string
}

// Healthy reports whether every block and shard has all its copies.
func (c Checkup) Healthy() bool { return c.whole() && c.WeakShards == 0 }

// Fsck checks the files at or below a path, and the catalog. With verify it reads
// every replica. It calls damaged for each file that is not whole, and wakes repair.
func (s *Store) Fsck(ctx context.Context, name string, verify bool, damaged func(path string, tally Tally) error) (Checkup, error) {
	top, err := s.Stat(ctx, name)
	if err != nil {
		return Checkup{}, err
	}
	c := &checker{store: s, damaged: damaged}
	if verify {
		c.depth = blocks.Verified
	}
	if c.audit, err = s.repair.NewAudit(ctx); err == nil {
		err = c.visit(ctx, top)
	}
	if err == nil && top.Path == "/" {
		err = c.visitTrash(ctx)
	}
	if err == nil {
		err = c.flush(ctx)
	}
	if err == nil {
		c.checkup.WeakShards, c.checkup.SilentNodes, err = c.audit.Shards(ctx)
	}
	// A node's silence has woken repair already, and explains missing copies.
	if c.checkup.UnderReplicated > 0 && len(c.checkup.SilentNodes) == 0 {
		s.repair.WakeAll()
	}
	return c.checkup, err
}

// checker gathers blocks across files and folders into pages.
type checker struct {
	store   *Store
	audit   *repair.Audit
	depth   blocks.Depth
	damaged func(path string, tally Tally) error
	checkup Checkup

	page  []blocks.Ref
	files []*checkedFile // of each block in page
}

type checkedFile struct {
	fsys.Entry
	tally     Tally
	unchecked int64 // bytes
}

func (c *checker) visit(ctx context.Context, entry fsys.Entry) error {
	if !entry.IsDir {
		return c.addFile(ctx, entry)
	}
	for child, err := range c.store.List(ctx, entry) {
		if errors.Is(err, fs.ErrNotExist) { // removed meanwhile
			return nil
		}
		if err == nil {
			err = c.visit(ctx, child)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// visitTrash is needed since listings hide the trash.
func (c *checker) visitTrash(ctx context.Context) error {
	trash, err := c.store.Stat(ctx, TrashRoot)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return c.visit(ctx, trash)
}

func (c *checker) addFile(ctx context.Context, entry fsys.Entry) error {
	parts, err := partsOf(entry)
	if err != nil {
		return err
	}
	c.checkup.Files++
	file := &checkedFile{Entry: entry, unchecked: entry.Size}
	for _, p := range parts {
		for offset := int64(0); offset < p.Size; offset += p.BlockBytes {
			c.page = append(c.page, blocks.Ref{ID: p.blockAt(offset), Size: min(p.BlockBytes, p.Size-offset)})
			if c.files = append(c.files, file); len(c.page) == catalog.PageItems {
				if err := c.flush(ctx); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// flush reads the records after the replicas. So a block that is missing because
// its file has just been removed has no record.
func (c *checker) flush(ctx context.Context) error {
	page, files := c.page, c.files
	c.page, c.files = page[:0], files[:0]
	ids := make([]blocks.ID, len(page))
	for i := range page {
		ids[i] = page[i].ID
	}
	healths, err := c.audit.Blocks(ctx, page, c.depth)
	if err != nil {
		return err
	}
	contents, err := c.store.describeContents(ctx, ids)
	if err != nil {
		return err
	}
	for i, health := range healths {
		file := files[i]
		file.unchecked -= page[i].Size
		if contents[i].Replication == 0 {
			linked, err := c.store.links(ctx, file.Path, ids[i].Content)
			if err != nil {
				return err
			} else if !linked {
				continue
			}
			health = repair.Health{} // only a recovered catalog can have such a file
		}
		wanted := c.audit.Wanted(contents[i].Replication)
		c.checkup.add(health, wanted)
		if file.tally.add(health, wanted); file.unchecked == 0 && !file.tally.whole() {
			if err := c.damaged(file.Path, file.tally); err != nil {
				return err
			}
		}
	}
	return nil
}

// links reports whether the file at a path has a content among its parts.
func (s *Store) links(ctx context.Context, name string, id contentID) (bool, error) {
	entry, err := s.Stat(ctx, name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fsys.ErrNotDir) || entry.IsDir {
		return false, nil
	} else if err != nil {
		return false, err
	}
	parts, err := partsOf(entry)
	return slices.ContainsFunc(parts, func(p part) bool { return p.Content == id }), err
}

// describeContents reads the record of each block's content, in few calls.
func (s *Store) describeContents(ctx context.Context, ids []blocks.ID) ([]repair.Content, error) {
	var keys []catalog.Key
	positions := make([]int, len(ids))
	for i, id := range ids {
		if i == 0 || id.Content != ids[i-1].Content {
			keys = append(keys, contentID(id.Content).key())
		}
		positions[i] = len(keys) - 1
	}
	items, err := s.catalog.GetMany(ctx, keys)
	if err != nil {
		return nil, err
	}
	contents := make([]repair.Content, len(ids))
	for i, at := range positions {
		if items[at].Exists() {
			record, err := rpc.Unmarshal[contentRecord](items[at].Value)
			if err != nil {
				return nil, err
			}
			contents[i] = repair.Content{Replication: record.Replication, Size: record.Size, BlockBytes: record.BlockBytes}
		}
	}
	return contents, nil
}
