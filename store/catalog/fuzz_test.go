package catalog

import (
	"errors"
	"log/slog"
	"math"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/mrnode/mrnode/gossip/fuzztest"
	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/gossip/rpc/rpctest"
)

// fuzzDB has small memtables, whose growth would otherwise count against the decoders.
func fuzzDB(f *testing.F) *pebble.DB {
	db, err := pebble.Open("", &pebble.Options{FS: vfs.NewMem(), MemTableSize: 256 << 10, DisableWAL: true, Logger: libraryLogger{slog.Default()}})
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { _ = db.Close() })
	return db
}

var (
	fuzzSpace    = newSpace(0, 1)
	soundCommand = Encode(command{Born: 1, Prepare: &txRef{Home: 2}, Groups: [][]Op{{
		Put(Key{Name: "a"}, []byte("value")).IfVersion(0), Delete(Key{Name: "b"}), CheckUnused(Key{Name: "c"}),
	}}})
)

// readAll reads a shard's state in every way.
func readAll(reader pebble.Reader) error {
	items, _, err := fuzzSpace.scan(reader, Range{Limit: math.MaxInt})
	var names []string
	for _, item := range items {
		names = append(names, item.Name)
	}
	_, getErr := fuzzSpace.getAll(reader, names)
	_, locksErr := loadLocks(reader, fuzzSpace)
	return errors.Join(err, getErr, locksErr)
}

// An error in applying a command would stop every replica, also after a restart.
func FuzzCommands(f *testing.F) {
	db := fuzzDB(f)
	fuzztest.Seed(f, soundCommand)
	fuzztest.Run(f, func(t *testing.T, data []byte) {
		if (writeRequest{Command: data}).check() != nil {
			return
		}
		m := &machine{batch: db.NewIndexedBatch(), space: fuzzSpace}
		defer m.batch.Close()
		entries := [][]byte{data, soundCommand, Encode(command{ID: rpc.RequestID{1}, Finish: &txRef{}, Commit: true}), data}
		for i, entry := range entries {
			check(t, new(Catalog).applyEntry(m, &ready{results: map[rpc.RequestID]result{}}, &pb.Entry{Index: new(uint64(i + 1)), Data: entry}))
		}
		check(t, readAll(m.batch))
	})
}

func FuzzSnapshots(f *testing.F) {
	c := &Catalog{db: fuzzDB(f)}
	for _, pair := range []snapshotPair{
		{Key: []byte("kname"), Value: encodeItem(1, []byte("value"))},
		{Key: []byte("kname"), Value: []byte("short")},
		{Key: []byte("ptx"), Value: Encode(preparedRecord{Ops: []Op{Check(Key{})}})},
	} {
		fuzztest.Seed(f, rpctest.Record(f, func(s *rpc.Stream) error { return rpc.Send(s, []snapshotPair{pair}) }))
	}
	fuzztest.Run(f, func(t *testing.T, data []byte) {
		defer func() { check(t, deletePrefix(c.db, fuzzSpace)) }()
		if c.storeChunks(rpctest.Play(t, data), fuzzSpace) == nil {
			check(t, readAll(c.db))
		}
	})
}

func FuzzLogEntries(f *testing.F) {
	db := fuzzDB(f)
	sound, _ := proto.Marshal(&pb.Entry{Index: new(uint64(1)), Term: new(uint64(1)), Data: soundCommand})
	fuzztest.Seed(f, sound)
	fuzztest.Run(f, func(t *testing.T, data []byte) {
		check(t, db.Set(logKey(0, 1), data, pebble.NoSync))
		check(t, db.Set(hardStateKey(0), data, pebble.NoSync))
		log, err := openLog(db, 0, &replicaRecord{})
		if err != nil {
			return
		}
		_, _, _ = log.InitialState()
		if entries, err := log.Entries(1, 2, math.MaxUint64); err == nil && (len(entries) != 1 || entries[0].GetIndex() != 1) {
			t.Errorf("asked for entry 1, and got %v", entries)
		}
	})
}

func FuzzEnvelopes(f *testing.F) {
	message, _ := proto.Marshal(&pb.Message{Type: pb.MsgApp.Enum(), Entries: []*pb.Entry{{Data: soundCommand}}})
	fuzztest.Seed(f, Encode([]envelope{{Shard: 3, From: 1, To: 2, Message: message}}))
	f.Add(Encode([]envelope{{Shard: ShardCount}}))
	fuzztest.Run(f, func(t *testing.T, data []byte) {
		batch, _ := rpc.Unmarshal[[]envelope](data)
		for _, e := range batch {
			if _, err := e.open(); err == nil && e.Shard >= ShardCount {
				t.Errorf("opened a message for shard %d", e.Shard)
			}
		}
	})
}
