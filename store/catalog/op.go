package catalog

import (
	"fmt"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/store/fsys"
)

// ShardCount is fixed for the life of a cluster.
const ShardCount = 16

// Shard numbers a Raft group, from 0 to ShardCount-1.
type Shard uint8

// Key names an item. Its user picks the shard, so that items which change
// together can live together. Names that start with a zero byte are reserved.
type Key struct {
	_     struct{} `cbor:",toarray"`
	Shard Shard
	Name  string
}

// Item is what a key holds.
type Item struct {
	_    struct{} `cbor:",toarray"`
	Name string
	// Version grows with every write and is never reused. Zero means absent.
	Version uint64
	Value   []byte
}

// Exists reports whether the key held anything.
func (i Item) Exists() bool { return i.Version != 0 }

// Encode returns the stored form of a record. It panics on a type that has none.
func Encode[T any](record T) []byte {
	data, err := rpc.Marshal(record)
	if err != nil {
		panic(err)
	}
	return data
}

type action uint8

const (
	actionCheck action = iota
	actionPut
	actionDelete
)

type condition uint8

const (
	always condition = iota
	ifVersion
	ifPresent
	ifPrefixUnused
)

// Op is one step of a write, made by Put, Delete or Check.
type Op struct {
	Key       Key       `cbor:"1,keyasint"`
	Action    action    `cbor:"2,keyasint,omitempty"`
	Value     []byte    `cbor:"3,keyasint,omitempty"`
	Condition condition `cbor:"4,keyasint,omitempty"`
	Version   uint64    `cbor:"5,keyasint,omitempty"`
}

// Put sets a key.
func Put(key Key, value []byte) Op { return Op{Key: key, Action: actionPut, Value: value} }

// Delete removes a key, if it is there.
func Delete(key Key) Op { return Op{Key: key, Action: actionDelete} }

// Check changes nothing, and only carries a condition.
func Check(key Key) Op { return Op{Key: key} }

// CheckUnused demands that no name in the shard starts with prefix.Name.
func CheckUnused(prefix Key) Op { return Op{Key: prefix, Condition: ifPrefixUnused} }

// IfVersion demands that the key has this version; zero demands its absence.
func (o Op) IfVersion(version uint64) Op {
	o.Condition, o.Version = ifVersion, version
	return o
}

// IfPresent demands that the key exists.
func (o Op) IfPresent() Op {
	o.Condition = ifPresent
	return o
}

// ConflictError names a key whose condition failed. It matches fsys.ErrConflict.
type ConflictError struct{ Key Key }

func (e *ConflictError) Error() string { return fmt.Sprintf("record %q has changed", e.Key.Name) }
func (e *ConflictError) Unwrap() error { return fsys.ErrConflict }
