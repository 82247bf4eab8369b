package store

import (
	"context"
	"math"
	"slices"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/store/catalog"
	"github.com/mrnode/mrnode/store/fsys"
)

func noteKey(name string) catalog.Key {
	return catalog.Key{Shard: hashShard(name), Name: noteTable + name}
}

func decodeNote(item catalog.Item) (fsys.Note, error) {
	stored, err := rpc.Unmarshal[perishable](item.Value)
	return fsys.Note{Name: item.Name[len(noteTable):], Version: item.Version, Value: stored.Value, Expires: stored.Expires}, err
}

// Note returns a note, which may be absent.
func (s *Store) Note(ctx context.Context, name string) (fsys.Note, error) {
	item, err := s.catalog.Get(ctx, noteKey(name))
	if err != nil || !item.Exists() {
		return fsys.Note{Name: name}, err
	}
	return decodeNote(item)
}

// SwapNote writes the note if the stored version is still note.Version.
func (s *Store) SwapNote(ctx context.Context, note fsys.Note) error {
	op := catalog.Delete(noteKey(note.Name))
	if len(note.Value) > 0 {
		op = catalog.Put(op.Key, encodePerishable(note.Value, note.Expires))
	}
	_, err := s.catalog.Commit(ctx, op.IfVersion(note.Version))
	return err
}

// Notes returns those whose names start with prefix.
func (s *Store) Notes(ctx context.Context, prefix string) ([]fsys.Note, error) {
	var byShard [catalog.ShardCount][]catalog.Item
	err := catalog.EachShard(func(shard catalog.Shard) (err error) {
		byShard[shard], err = s.firstItems(ctx, catalog.Key{Shard: shard, Name: noteTable + prefix}, math.MaxInt)
		return err
	})
	if err != nil {
		return nil, err
	}
	items := slices.Concat(byShard[:]...)
	notes := make([]fsys.Note, len(items))
	for i, item := range items {
		if notes[i], err = decodeNote(item); err != nil {
			return nil, err
		}
	}
	return notes, nil
}
