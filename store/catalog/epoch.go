package catalog

import (
	"errors"
	"fmt"
	"math"

	"github.com/cockroachdb/pebble/v2"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/placement"
)

// enterEpoch carries out a recovery in one write, unless that has been done or
// this node joined later. A node that was given up, and is readmitted, is the
// source of no shard.
func enterEpoch(db *pebble.DB, self placement.NodeID, recovery Recovery) error {
	roster, _, err := loadRecord[Roster](db, rosterCopyKey)
	_, survived := recovery.Roster.Member(self)
	if isNew := roster.Version == 0 && !survived; err != nil || isNew || roster.Version >= recovery.Roster.Version {
		return err
	}
	batch := db.NewIndexedBatch()
	defer batch.Close()
	for shard := range Shard(ShardCount) {
		record, err := foldLog(db, batch, shard)
		if err == nil && recovery.Sources[shard] == self {
			record, err = recovery.refound(batch, shard, record.Generation)
		}
		if err = errors.Join(err, saveRecord(batch, replicaKey(shard), record)); err != nil {
			return fmt.Errorf("recover shard %d: %w", shard, err)
		}
	}
	if err := saveRecord(batch, rosterCopyKey, recovery.Roster); err != nil {
		return err
	}
	return batch.Commit(pebble.Sync)
}

// foldLog applies all of a replica's log, since the lost nodes may have committed
// any of it, and retires the replica. The state is kept until the node takes a new
// seat: if the source is lost before then, another recovery goes on from here.
func foldLog(db *pebble.DB, batch *pebble.Batch, shard Shard) (replicaRecord, error) {
	record, _, err := loadRecord[replicaRecord](db, replicaKey(shard))
	if err != nil {
		return record, err
	}
	log, m := raftLog{db: db, shard: shard}, machine{batch: batch, space: newSpace(shard, record.Generation)}
	if m.locks, err = loadLocks(db, m.space); err != nil {
		return record, err
	}
	visitErr := log.visit(record.Applied.Index+1, math.MaxUint64, func(entry *pb.Entry) bool {
		if entry.GetType() == pb.EntryNormal && len(entry.GetData()) > 0 {
			var cmd command
			if cmd, err = rpc.Unmarshal[command](entry.GetData()); err == nil {
				_, err = m.apply(entry.GetIndex(), cmd)
			}
		}
		record.Applied = position{entry.GetIndex(), entry.GetTerm()}
		return err == nil
	})
	record = replicaRecord{Seat: record.Seat, Retired: true, Generation: record.Generation, Applied: record.Applied}
	return record, errors.Join(err, visitErr, log.clear(batch), batch.Delete(hardStateKey(shard), nil))
}

// refound makes the source a shard's only voter. The others then get seats as
// after a join.
func (r Recovery) refound(batch *pebble.Batch, shard Shard, generation uint64) (replicaRecord, error) {
	start, first := r.start(), r.firstSeat()
	record := replicaRecord{
		Seat: first, Generation: generation, Applied: start, Compacted: start,
		Seating: seating{Seats: []seat{{ID: first, Node: r.Sources[shard], Votes: true}}, LastID: first},
	}
	if generation == 0 {
		record.Generation = newGeneration()
	}
	err := saveProto(batch, hardStateKey(shard), &pb.HardState{Term: &start.Term, Commit: &start.Index})
	if err == nil && shard == rosterKey.Shard {
		err = batch.Set(newSpace(shard, record.Generation).item(rosterKey.Name), encodeItem(r.Roster.Version, Encode(r.Roster)), nil)
	}
	return record, err
}
