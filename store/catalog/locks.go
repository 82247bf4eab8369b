package catalog

import (
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2"

	"github.com/mrnode/mrnode/gossip/rpc"
)

// txRef names a transaction and the shard that decides it.
type txRef struct {
	ID   rpc.RequestID `cbor:"1,keyasint"`
	Home Shard         `cbor:"2,keyasint"`
}

func (t txRef) name() string { return string(t.ID[:]) }

type preparedRecord struct {
	Tx  txRef `cbor:"1,keyasint"`
	Ops []Op  `cbor:"2,keyasint"`
}

// lockSet is a prepared record, indexed. Keys that it only checks are shared
// with other readers, so that two writers in one folder do not take turns.
type lockSet struct {
	preparedRecord
	written, checked map[string]bool
	unusedPrefixes   []string
}

// lockTable is a shard's prepared transactions, in the order of their ids. It
// is never changed in place, so readers may keep it.
type lockTable []*lockSet

func loadLocks(reader pebble.Reader, s space) (locks lockTable, err error) {
	prefix := s.prepared("")
	err = visit(reader, prefix, prefixEnd(prefix), func(_, value []byte) (bool, error) {
		record, err := rpc.Unmarshal[preparedRecord](value)
		locks = locks.with(record)
		return true, err
	})
	return locks, err
}

func (t lockTable) find(tx txRef) (int, bool) {
	return slices.BinarySearchFunc(t, tx.name(), func(set *lockSet, name string) int {
		return strings.Compare(set.Tx.name(), name)
	})
}

func (t lockTable) with(record preparedRecord) lockTable {
	set := &lockSet{preparedRecord: record, written: map[string]bool{}, checked: map[string]bool{}}
	for _, op := range record.Ops {
		switch {
		case op.Action != actionCheck:
			set.written[op.Key.Name] = true
		case op.Condition == ifPrefixUnused:
			set.unusedPrefixes = append(set.unusedPrefixes, op.Key.Name)
		default:
			set.checked[op.Key.Name] = true
		}
	}
	at, _ := t.find(record.Tx)
	return slices.Concat(t[:at], lockTable{set}, t[at:])
}

// without also returns the transaction's ops, or nil if it is not prepared.
func (t lockTable) without(tx txRef) (lockTable, []Op) {
	at, found := t.find(tx)
	if !found {
		return t, nil
	}
	return slices.Concat(t[:at], t[at+1:]), t[at].Ops
}

// blocking returns a transaction that must end before op can run, or nil.
func (t lockTable) blocking(op Op) *txRef {
	name := op.Key.Name
	if op.Condition == ifPrefixUnused {
		return t.writing(Range{Prefix: name})
	}
	covers := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	for _, set := range t {
		if set.written[name] || op.Action != actionCheck && (set.checked[name] || slices.ContainsFunc(set.unusedPrefixes, covers)) {
			return &set.Tx
		}
	}
	return nil
}

// writing returns a transaction that changes a key in the range, or nil.
func (t lockTable) writing(r Range) *txRef {
	for _, set := range t {
		for name := range set.written {
			if name > r.After && strings.HasPrefix(name, r.Prefix) {
				return &set.Tx
			}
		}
	}
	return nil
}
