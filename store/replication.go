package store

import (
	"context"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/store/catalog"
	"github.com/mrnode/mrnode/store/fsys"
)

// Replication returns how many copies each entry should have, at the cost of few
// calls. That is zero for a folder, and the default for a file with no content.
func (s *Store) Replication(ctx context.Context, entries []fsys.Entry) ([]int, error) {
	copies := make([]int, len(entries))
	var keys []catalog.Key
	var positions []int
	for i, entry := range entries {
		if entry.IsDir {
			continue
		}
		copies[i] = defaultOptions.Replication
		parts, err := partsOf(entry)
		if err != nil {
			return nil, err
		}
		if len(parts) > 0 {
			keys, positions = append(keys, parts[0].Content.key()), append(positions, i)
		}
	}
	items, err := s.catalog.GetMany(ctx, keys)
	if err != nil {
		return nil, err
	}
	for n, item := range items {
		if !item.Exists() { // the file was removed meanwhile
			continue
		}
		record, err := rpc.Unmarshal[contentRecord](item.Value)
		if err != nil {
			return nil, err
		}
		copies[positions[n]] = record.Replication
	}
	return copies, nil
}
