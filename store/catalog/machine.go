package catalog

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2"

	"github.com/mrnode/mrnode/gossip/rpc"
)

// A shard remembers a request's result until its log is requestWindow entries
// past the request's birth, and refuses the request from then on. So the table
// is bounded, and no copy of a request is applied twice however late it comes.
// The window outlasts a call's timeout at the fastest rate of writes.
const (
	requestWindow    = 1 << 17
	requestPruneStep = 1 << 12
)

// command is the content of a log entry.
type command struct {
	ID rpc.RequestID `cbor:"1,keyasint"`
	// Born is an index that the log had reached before the request was made.
	Born uint64 `cbor:"2,keyasint"`
	// Groups are applied in order, each as a whole or not at all.
	Groups [][]Op `cbor:"3,keyasint,omitempty"`
	// Prepare locks the keys of the only group instead of applying it.
	Prepare *txRef `cbor:"4,keyasint,omitempty"`
	// Finish unlocks a prepared group, and applies it if Commit is set.
	Finish *txRef `cbor:"5,keyasint,omitempty"`
	Commit bool   `cbor:"6,keyasint,omitempty"`
}

type result struct {
	// Version is that of the keys written.
	Version uint64 `cbor:"1,keyasint,omitempty"`
	// Failed maps each group that was not applied to the op that prevented it.
	Failed map[int]int `cbor:"2,keyasint,omitempty"`
	// Blocker holds a lock that kept the whole command from being applied.
	Blocker *txRef `cbor:"3,keyasint,omitempty"`
	Expired bool   `cbor:"4,keyasint,omitempty"`
}

// machine applies committed commands to one shard's state. Every replica must
// reach the same results, so it knows no clock and no other shard.
type machine struct {
	batch *pebble.Batch // indexed, so that it reads its own writes
	space space
	locks lockTable
}

func (m *machine) apply(index uint64, cmd command) (result, error) {
	if cmd.Born+requestWindow < index {
		return result{Expired: true}, nil
	}
	key := m.space.request(cmd.Born, cmd.ID)
	outcome, repeated, err := loadRecord[result](m.batch, key)
	if repeated || err != nil {
		return outcome, err
	}
	if outcome, err = m.execute(index, cmd); err != nil {
		return outcome, err
	}
	return outcome, saveRecord(m.batch, key, outcome)
}

// pruneRequests is called for every index.
func (m *machine) pruneRequests(index uint64) error {
	if index <= requestWindow || index%requestPruneStep != 0 {
		return nil
	}
	var lowest rpc.RequestID
	return m.batch.DeleteRange(m.space.request(0, lowest), m.space.request(index-requestWindow, lowest), nil)
}

func (m *machine) execute(index uint64, cmd command) (result, error) {
	if cmd.Finish != nil {
		return result{Version: index}, m.finish(index, *cmd.Finish, cmd.Commit)
	}
	for _, ops := range cmd.Groups {
		for _, op := range ops {
			if blocker := m.locks.blocking(op); blocker != nil {
				return result{Blocker: blocker}, nil
			}
		}
	}
	outcome := result{Version: index, Failed: map[int]int{}}
	for group, ops := range cmd.Groups {
		failed, err := m.firstFailure(ops)
		switch {
		case err != nil:
		case failed >= 0:
			outcome.Failed[group] = failed
		case cmd.Prepare != nil:
			err = m.prepare(preparedRecord{Tx: *cmd.Prepare, Ops: ops})
		default:
			err = m.write(index, ops)
		}
		if err != nil {
			return outcome, err
		}
	}
	return outcome, nil
}

// firstFailure returns the first op whose condition does not hold, or -1.
func (m *machine) firstFailure(ops []Op) (int, error) {
	var names []string
	for _, op := range ops {
		if op.Condition == ifVersion || op.Condition == ifPresent {
			names = append(names, op.Key.Name)
		}
	}
	items, err := m.space.getAll(m.batch, names)
	if err != nil {
		return 0, err
	}
	for i, op := range ops {
		holds := true
		switch op.Condition {
		case ifVersion:
			holds, items = items[0].Version == op.Version, items[1:]
		case ifPresent:
			holds, items = items[0].Exists(), items[1:]
		case ifPrefixUnused:
			var used []Item
			used, _, err = m.space.scan(m.batch, Range{Prefix: op.Key.Name, Limit: 1})
			holds = len(used) == 0
		}
		if !holds || err != nil {
			return i, err
		}
	}
	return -1, nil
}

func (m *machine) write(version uint64, ops []Op) error {
	for _, op := range ops {
		var err error
		switch op.Action {
		case actionPut:
			err = m.batch.Set(m.space.item(op.Key.Name), encodeItem(version, op.Value), nil)
		case actionDelete:
			err = m.batch.Delete(m.space.item(op.Key.Name), nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *machine) prepare(record preparedRecord) error {
	m.locks = m.locks.with(record)
	return saveRecord(m.batch, m.space.prepared(record.Tx.name()), record)
}

func (m *machine) finish(index uint64, tx txRef, commit bool) error {
	var ops []Op
	if m.locks, ops = m.locks.without(tx); ops == nil {
		return nil // someone else has finished it
	}
	if commit {
		if err := m.write(index, ops); err != nil {
			return err
		}
	}
	return m.batch.Delete(m.space.prepared(tx.name()), nil)
}

const versionBytes = 8

func encodeItem(version uint64, value []byte) []byte {
	return append(binary.BigEndian.AppendUint64(make([]byte, 0, versionBytes+len(value)), version), value...)
}

func decodeItem(name string, stored []byte) Item {
	if stored == nil {
		return Item{}
	}
	return Item{Name: name, Version: binary.BigEndian.Uint64(stored), Value: stored[versionBytes:]}
}

func (s space) get(reader pebble.Reader, name string) (Item, error) {
	stored, err := loadBytes(reader, s.item(name))
	return decodeItem(name, stored), err
}

// cursorNames is about where one cursor becomes cheaper than a search for each name.
const cursorNames = 8

// getAll returns an item for each name. It seeks many in order, so that each
// search starts where the last one ended.
func (s space) getAll(reader pebble.Reader, names []string) (items []Item, err error) {
	items = make([]Item, len(names))
	if len(names) < cursorNames {
		for i := 0; i < len(names) && err == nil; i++ {
			items[i], err = s.get(reader, names[i])
		}
		return items, err
	}
	order := make([]int, len(names))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return strings.Compare(names[a], names[b]) })
	cursor, err := reader.NewIter(&pebble.IterOptions{UseL6Filters: true})
	if err != nil {
		return nil, err
	}
	for _, at := range order {
		// The whole key is its prefix, so only the key itself is found.
		if cursor.SeekPrefixGE(s.item(names[at])) {
			var stored []byte
			stored, err = cursor.ValueAndErr()
			items[at] = decodeItem(names[at], slices.Clone(stored))
		}
		if err != nil || cursor.Error() != nil { // the next seek would forget it
			break
		}
	}
	return items, errors.Join(err, cursor.Close())
}

// maxPageBytes keeps a page far below the limit of a message.
const maxPageBytes = 4 << 20

// scan returns one page, and whether it is full, so that more may follow.
func (s space) scan(reader pebble.Reader, r Range) (items []Item, full bool, err error) {
	nameStart, pageBytes := len(s.item("")), 0
	err = visit(reader, s.item(r.start()), prefixEnd(s.item(r.Prefix)), func(key, value []byte) (bool, error) {
		items = append(items, decodeItem(string(key[nameStart:]), slices.Clone(value)))
		pageBytes += len(key) + len(value)
		full = len(items) >= r.Limit || pageBytes >= maxPageBytes
		return !full, nil
	})
	return items, full, err
}
