package store

import (
	"context"
	"encoding/binary"
	"errors"
	"math/big"
	"time"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/store/catalog"
	"github.com/mrnode/mrnode/store/fsys"
)

// ReceiptTime is how long after a write has landed FenceWrite still finds it.
const ReceiptTime = time.Hour

// receiptRecord makes a write apply at most once, whatever becomes of its files.
//
// A first attempt adds it to the commit that publishes, in a shard that the commit
// has anyway. Another attempt might choose another shard, so before any repeat a
// fence is put in all of them, which sends every attempt to the write's own shard.
// Fences are kept for good: they are rare, and a frozen node may wake at any time.
type receiptRecord struct {
	// Done has a bit for each file of the write that has landed.
	Done   []byte `cbor:"1,keyasint,omitempty"`
	Fenced bool   `cbor:"2,keyasint,omitempty"`
}

func receiptKey(shard catalog.Shard, writeID uint64) catalog.Key {
	return catalog.Key{Shard: shard, Name: string(binary.BigEndian.AppendUint64([]byte(receiptTable), writeID))}
}

// ownShard skips the lowest bit, which clients set so that no id is zero.
func ownShard(writeID uint64) catalog.Shard { return catalog.Shard(writeID >> 1 % catalog.ShardCount) }

// receipt is a record as it was read. The zero value is an absent one.
type receipt struct {
	receiptRecord
	version uint64
}

func decodeReceipt(item catalog.Item) (r receipt, err error) {
	if r.version = item.Version; item.Exists() {
		r.receiptRecord, err = rpc.Unmarshal[receiptRecord](item.Value)
	}
	return r, err
}

// FenceWrite must succeed before a write that may have been received is repeated.
func (s *Store) FenceWrite(ctx context.Context, writeID uint64) (err error) {
	keys := make([]catalog.Key, catalog.ShardCount)
	for shard := range catalog.Shard(catalog.ShardCount) {
		keys[shard] = receiptKey(shard, writeID)
	}
	_, err = s.change(ctx, "put", []string{"/"}, func(t *tree) error {
		items, err := s.catalog.GetMany(ctx, keys)
		if err != nil {
			return err
		}
		var done big.Int
		for _, item := range items {
			found, err := decodeReceipt(item)
			if err != nil {
				return err
			}
			done.Or(&done, new(big.Int).SetBytes(found.Done))
		}
		fence := catalog.Encode(receiptRecord{Done: done.Bytes(), Fenced: true})
		for i, item := range items {
			t.ops = append(t.ops, catalog.Put(keys[i], fence).IfVersion(item.Version))
		}
		return nil
	})
	return catalog.Harmless(err)
}

// once wraps the plan of a write, for one change, so that it leaves out the files
// that have landed and records the others. It reads no receipt until the plan is
// refused or has lost a commit.
func (s *Store) once(ctx context.Context, writeID uint64, plan func(*tree) error) func(*tree) error {
	if writeID == 0 {
		return plan
	}
	shard, tried := ownShard(writeID), false
	return func(t *tree) (err error) {
		var found receipt
		if !tried {
			untouched := t.clone()
			if tried, err = true, plan(t); err == nil {
				shard = t.addReceipt(writeID, found)
				return nil
			}
			*t = *untouched
		}
		if found, err = s.readReceipt(ctx, shard, writeID); err != nil {
			return err
		}
		t.done.SetBytes(found.Done)
		if err := plan(t); err != nil {
			return err
		}
		if len(t.ops) > 0 && !found.Fenced && t.ops[0].Key.Shard != shard {
			found = receipt{} // it was another shard's
		}
		shard = t.addReceipt(writeID, found)
		return nil
	}
}

// readReceipt follows a fence to the write's own shard.
func (s *Store) readReceipt(ctx context.Context, shard catalog.Shard, writeID uint64) (receipt, error) {
	item, err := s.catalog.Get(ctx, receiptKey(shard, writeID))
	if err != nil {
		return receipt{}, err
	}
	found, err := decodeReceipt(item)
	if err == nil && found.Fenced && shard != ownShard(writeID) {
		return s.readReceipt(ctx, ownShard(writeID), writeID)
	}
	return found, err
}

// addReceipt plans to replace a receipt with the tree's, and returns its shard.
func (t *tree) addReceipt(writeID uint64, old receipt) catalog.Shard {
	shard := ownShard(writeID)
	if len(t.ops) == 0 {
		return shard
	}
	if !old.Fenced {
		shard = t.ops[0].Key.Shard
	}
	record := catalog.Encode(receiptRecord{Done: t.done.Bytes(), Fenced: old.Fenced})
	t.ops = append(t.ops, catalog.Put(receiptKey(shard, writeID), record).IfVersion(old.version))
	return shard
}

// sighting is a version, and when this node knew it to exist.
type sighting struct {
	version uint64
	at      time.Time
}

// expireReceipts deletes, in the shards that this node leads, the receipts that are
// no newer than one that it saw ReceiptTime ago.
func (s *Store) expireReceipts(newest map[catalog.Shard]sighting) error {
	for shard := range s.catalog.Led() {
		old, latest := newest[shard], uint64(0)
		if old.version != 0 && time.Since(old.at) < ReceiptTime {
			continue
		}
		if first, err := s.peek(shard, catalog.Range{Prefix: receiptTable, Limit: 1}); err != nil || len(first) == 0 {
			continue
		}
		for page, err := range s.catalog.Pages(s.ctx, catalog.Key{Shard: shard, Name: receiptTable}) {
			if err != nil {
				return err
			}
			var ops []catalog.Op
			for _, item := range page {
				if found, err := decodeReceipt(item); err == nil && !found.Fenced && item.Version <= old.version {
					ops = append(ops, catalog.Delete(catalog.Key{Shard: shard, Name: item.Name}).IfVersion(item.Version))
				}
				latest = max(latest, item.Version)
			}
			if _, err := s.catalog.Commit(s.ctx, ops...); err != nil && !errors.Is(err, fsys.ErrConflict) {
				return err
			}
		}
		newest[shard] = sighting{latest, time.Now()}
	}
	return nil
}
