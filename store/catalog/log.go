package catalog

import (
	"math"

	"github.com/cockroachdb/pebble/v2"
	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"
)

// maxLogBytes bounds the disk that one shard's log takes when entries are large.
const maxLogBytes = 16 << 20

// position names a log entry.
type position struct {
	Index uint64 `cbor:"1,keyasint"`
	Term  uint64 `cbor:"2,keyasint"`
}

type entrySummary struct {
	term  uint64
	bytes int
}

// raftLog is a replica's raft.Storage. Entries stay in the database, and only
// their terms and sizes are kept in memory.
type raftLog struct {
	db      *pebble.DB
	shard   Shard
	record  *replicaRecord
	entries []entrySummary // those after record.Compacted
	bytes   int
}

func openLog(db *pebble.DB, shard Shard, record *replicaRecord) (*raftLog, error) {
	l := &raftLog{db: db, shard: shard, record: record}
	return l, l.visit(l.first(), math.MaxUint64, func(entry *pb.Entry) bool {
		l.note(entry)
		return true
	})
}

func (l *raftLog) first() uint64 { return l.record.Compacted.Index + 1 }
func (l *raftLog) last() uint64  { return l.record.Compacted.Index + uint64(len(l.entries)) }

func (l *raftLog) note(entry *pb.Entry) {
	l.entries = append(l.entries, entrySummary{entry.GetTerm(), len(entry.GetData())})
	l.bytes += len(entry.GetData())
}

func (l *raftLog) visit(from, to uint64, each func(*pb.Entry) bool) error {
	return visit(l.db, logKey(l.shard, from), logKey(l.shard, to), func(_, value []byte) (bool, error) {
		entry := &pb.Entry{}
		err := proto.Unmarshal(value, entry)
		return err == nil && each(entry), err
	})
}

func (l *raftLog) FirstIndex() (uint64, error) { return l.first(), nil }
func (l *raftLog) LastIndex() (uint64, error)  { return l.last(), nil }

func (l *raftLog) InitialState() (*pb.HardState, *pb.ConfState, error) {
	state := &pb.HardState{}
	data, err := loadBytes(l.db, hardStateKey(l.shard))
	if err == nil {
		err = proto.Unmarshal(data, state)
	}
	return state, l.record.Seating.confState(), err
}

func (l *raftLog) Term(index uint64) (uint64, error) {
	switch {
	case index == l.record.Compacted.Index:
		return l.record.Compacted.Term, nil
	case index < l.first():
		return 0, raft.ErrCompacted
	case index > l.last():
		return 0, raft.ErrUnavailable
	}
	return l.entries[index-l.first()].term, nil
}

func (l *raftLog) Entries(from, to, maxBytes uint64) (entries []*pb.Entry, err error) {
	if from < l.first() {
		return nil, raft.ErrCompacted
	}
	var bytes uint64
	err = l.visit(from, to, func(entry *pb.Entry) bool {
		if bytes += uint64(proto.Size(entry)); bytes > maxBytes && len(entries) > 0 {
			return false
		}
		entries = append(entries, entry)
		return true
	})
	if err == nil && (len(entries) == 0 || entries[0].GetIndex() != from) {
		err = raft.ErrUnavailable
	}
	return entries, err
}

// Snapshot describes the applied state. Its data travels in a stream of its own.
func (l *raftLog) Snapshot() (*pb.Snapshot, error) { return l.record.snapshot(), nil }

// append adds entries, replacing any from the first one's index on.
func (l *raftLog) append(batch *pebble.Batch, entries []*pb.Entry) error {
	if len(entries) == 0 {
		return nil
	}
	if from := entries[0].GetIndex(); from <= l.last() {
		if err := batch.DeleteRange(logKey(l.shard, from), logKey(l.shard, l.last()+1), nil); err != nil {
			return err
		}
		for _, replaced := range l.entries[from-l.first():] {
			l.bytes -= replaced.bytes
		}
		l.entries = l.entries[:from-l.first()]
	}
	for _, entry := range entries {
		if err := saveProto(batch, logKey(l.shard, entry.GetIndex()), entry); err != nil {
			return err
		}
		l.note(entry)
	}
	return nil
}

// compact drops old applied entries once the log has twice what it should keep.
// The caller saves the record in the same batch.
func (l *raftLog) compact(batch *pebble.Batch, keepEntries int) error {
	if len(l.entries) < 2*keepEntries && l.bytes < maxLogBytes {
		return nil
	}
	for l.first() <= l.record.Applied.Index && (len(l.entries) > keepEntries || l.bytes > maxLogBytes/2) {
		l.record.Compacted = position{l.first(), l.entries[0].term}
		l.bytes -= l.entries[0].bytes
		l.entries = l.entries[1:]
	}
	return batch.DeleteRange(logKey(l.shard, 0), logKey(l.shard, l.first()), nil)
}

func (l *raftLog) clear(batch *pebble.Batch) error {
	l.entries, l.bytes = nil, 0
	return batch.DeleteRange(logKey(l.shard, 0), logKey(l.shard, math.MaxUint64), nil)
}

func saveProto(batch *pebble.Batch, key []byte, message proto.Message) error {
	data, err := proto.Marshal(message)
	if err != nil {
		return err
	}
	return batch.Set(key, data, nil)
}
