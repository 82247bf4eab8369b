package store

import (
	"context"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/mrnode/mrnode/store/fsys"
)

// Origin is what a file's entry remembers of the put that made it.
type Origin struct {
	// WriteID lets a client repeat a put whose answer was lost: see
	// receiptRecord. Zero is no id.
	WriteID uint64 `cbor:"20,keyasint,omitempty"`
	// SourceTime is the modification time of the local file, in Unix nanoseconds.
	SourceTime int64 `cbor:"21,keyasint,omitempty"`
}

// isRepeat reports whether the same put or append has reached this file before.
// The entry's own id still tells if a recovery has lost the receipt.
func (t *tree) isRepeat(name string, position int, origin Origin) bool {
	if t.done.Bit(position) == 1 {
		return true
	}
	record := t.slot(name).record
	if record == nil || origin.WriteID == 0 {
		return false
	}
	return record.WriteID == origin.WriteID || slices.ContainsFunc(record.Parts, func(p part) bool { return p.WriteID == origin.WriteID })
}

// Source describes the local file that would be put at Path.
type Source struct {
	Path       string
	Size, Time int64
}

// Unchanged says for each source whether its path holds a file that was put from
// one of that size and time. Both times are the source's, so clocks may differ.
func (s *Store) Unchanged(ctx context.Context, sources []Source) ([]bool, error) {
	paths := make([]string, len(sources))
	for i, source := range sources {
		var err error
		if paths[i], err = cleanPath("sync", source.Path); err != nil {
			paths[i] = "/" // no file, so putting it will report the name
		}
	}
	t, err := s.lookUp(ctx, "sync", paths...)
	if err != nil {
		return nil, err
	}
	unchanged := make([]bool, len(sources))
	for i, source := range sources {
		at := t.slot(paths[i])
		unchanged[i] = at.record != nil && !at.isFolder() && source.Time != 0 &&
			at.record.SourceTime == source.Time && at.record.entry(at.path).Size == source.Size
	}
	return unchanged, nil
}

// VersionHash identifies the contents that hold a file's first size bytes.
// Contents never change, so equal hashes mean equal bytes.
func VersionHash(file fsys.Entry, size int64) (uint64, error) {
	parts, err := partsOf(file)
	hash := xxhash.New()
	for ; len(parts) > 0 && size > 0; parts = parts[1:] {
		_, _ = hash.Write(parts[0].Content[:]) // documented never to fail
		size -= parts[0].Size
	}
	return hash.Sum64(), err
}
