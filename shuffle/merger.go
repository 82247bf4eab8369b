package shuffle

import (
	"bytes"
	"math"
)

// exhausted sorts after every real prefix, whose last byte is at most 8.
const exhausted = math.MaxUint64

// cursor is a position in one sorted run. It keeps offsets, not slices, so
// that advancing it writes no pointers.
type cursor struct {
	source          blockSource
	block           []byte
	key, value, end int
}

func (c *cursor) keyBytes() []byte { return c.block[c.key:c.value] }

// contender is a cursor with the prefix of its key, which settles most matches.
type contender struct {
	prefix uint64
	cursor uint64
}

// Merger reads sorted runs as one sorted stream, through a loser tree.
type Merger struct {
	cursors []cursor
	// tree[0] is the winner, and tree[n] the loser of the match at node n.
	// Cursor i is the leaf len(cursors)+i.
	tree    []contender
	current *cursor

	lastKey         []byte // a copy, for when its block is replaced
	startsGroup     bool
	group           Grouper
	groupBytes      int // of the current group's prefix
	records, groups int64
	err             error
}

func newMerger(sources []blockSource) *Merger {
	m := &Merger{cursors: make([]cursor, len(sources)), tree: make([]contender, max(1, len(sources)))}
	for i, source := range sources {
		m.cursors[i].source = source
	}
	return m
}

// Next moves to the next record. After it returns false, check Err.
func (m *Merger) Next() bool {
	c := m.current
	if c == nil {
		return m.start()
	}
	winner := m.tree[0]
	lastPrefix, lastKey := winner.prefix, c.keyBytes()
	if c.end+1 < len(c.block) {
		if c.key, c.value, c.end = parseRecord(c.block, c.end); c.end > len(c.block) {
			m.current, m.cursors, m.err = nil, nil, errDamagedBlock
			return false
		}
		winner.prefix = prefixOf(c.keyBytes())
	} else {
		m.lastKey = append(m.lastKey[:0], lastKey...)
		lastKey = m.lastKey
		winner.prefix = m.load(c)
	}

	tree := m.tree
	for node := (uint64(len(tree)) + winner.cursor) / 2; node > 0; node /= 2 {
		rival := tree[node]
		// Either side wins as often, so a branch here would mispredict half the time.
		swap := -uint64(oneIf(rival.prefix < winner.prefix))
		if rival.prefix == winner.prefix && isCut(rival.prefix) {
			swap = -uint64(oneIf(m.beats(rival, winner)))
		}
		prefixes, cursors := (rival.prefix^winner.prefix)&swap, (rival.cursor^winner.cursor)&swap
		tree[node] = contender{rival.prefix ^ prefixes, rival.cursor ^ cursors}
		winner = contender{winner.prefix ^ prefixes, winner.cursor ^ cursors}
	}
	tree[0] = winner

	if winner.prefix == exhausted || m.err != nil {
		m.current, m.cursors = nil, nil
		return false
	}
	m.current = &m.cursors[winner.cursor]
	m.startsGroup = winner.prefix != lastPrefix || isCut(lastPrefix) && !bytes.Equal(lastKey, m.current.keyBytes())
	if m.group != nil && m.startsGroup {
		m.regroup(lastKey)
	}
	m.records++
	m.groups += int64(oneIf(m.startsGroup))
	return true
}

func (m *Merger) start() bool {
	if len(m.cursors) == 0 {
		return false
	}
	m.tree[0] = m.play(1)
	if m.tree[0].prefix == exhausted || m.err != nil {
		m.cursors = nil
		return false
	}
	m.current = &m.cursors[m.tree[0].cursor]
	m.startsGroup, m.records, m.groups = true, 1, 1
	if m.group != nil {
		m.groupBytes = len(m.group(m.Key()))
	}
	return true
}

// Grouper returns the prefix of a key that names its group. Every key that
// starts with that prefix must be in the same group.
type Grouper func(key []byte) []byte

// GroupBy makes StartsGroup and Groups go by a prefix of the key, unless group
// is nil. Call it before Next.
func (m *Merger) GroupBy(group Grouper) { m.group = group }

func (m *Merger) regroup(lastKey []byte) {
	key := m.Key()
	if m.startsGroup = !bytes.HasPrefix(key, lastKey[:m.groupBytes]); m.startsGroup {
		m.groupBytes = len(m.group(key))
	}
}

// play fills the tree below node and returns the winner there.
func (m *Merger) play(node int) contender {
	if leaf := node - len(m.cursors); leaf >= 0 {
		return contender{m.load(&m.cursors[leaf]), uint64(leaf)}
	}
	winner, loser := m.play(2*node), m.play(2*node+1)
	if m.beats(loser, winner) {
		winner, loser = loser, winner
	}
	m.tree[node] = loser
	return winner
}

func (m *Merger) beats(a, b contender) bool {
	if a.prefix != b.prefix || !isCut(a.prefix) {
		return a.prefix < b.prefix
	}
	return bytes.Compare(m.cursors[a.cursor].keyBytes(), m.cursors[b.cursor].keyBytes()) < 0
}

// load moves a cursor to its next block and returns its new prefix.
func (m *Merger) load(c *cursor) uint64 {
	isWhole := c.end == len(c.block)
	block, err := c.source()
	if err != nil {
		m.err = err
	}
	if block == nil && isWhole {
		return exhausted
	}
	if isWhole && len(block) > 1 {
		c.block = block
		if c.key, c.value, c.end = parseRecord(block, 0); c.end <= len(block) {
			return prefixOf(c.keyBytes())
		}
	}
	m.err = errDamagedBlock
	return exhausted
}

// Key is valid until the next call of Next.
func (m *Merger) Key() []byte { return m.current.keyBytes() }

// Value is valid until the next call of Next.
func (m *Merger) Value() []byte { return m.current.block[m.current.value:m.current.end] }

// StartsGroup reports whether this record's group differs from the last one's.
func (m *Merger) StartsGroup() bool { return m.startsGroup }

// Records counts the records so far.
func (m *Merger) Records() int64 { return m.records }

// Groups counts the groups so far.
func (m *Merger) Groups() int64 { return m.groups }

// Err returns what ended the stream early.
func (m *Merger) Err() error { return m.err }
