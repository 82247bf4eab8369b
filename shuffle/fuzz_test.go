package shuffle

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"testing"

	"github.com/mrnode/mrnode/gossip/fuzztest"
	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/shuffle/codec"
)

func soundRecords() (raw []byte) {
	for i, key := range []string{"a", "b"} {
		value := bytes.Repeat([]byte(key), 200*i)
		record := make([]byte, recordBytes([]byte(key), value))
		putRecord(record, []byte(key), value)
		raw = append(raw, record...)
	}
	return raw
}

// payloadBytes reads a merge to its end, and adds up its keys and values.
func payloadBytes(records *Merger) (total int) {
	for records.Next() {
		total += len(records.Key()) + len(records.Value())
	}
	return total
}

// endless stands for a large file that starts with the given bytes.
type endless []byte

func (e endless) ReadAt(p []byte, offset int64) (int, error) {
	clear(p)
	copy(p, e[min(offset, int64(len(e))):])
	return len(p), nil
}

func FuzzBlocks(f *testing.F) {
	raw := soundRecords()
	for used := range codec.Zstd + 1 {
		block, _ := appendBlock(nil, raw, used)
		fuzztest.Seed(f, slices.Concat(block, block))
	}
	fuzztest.Run(f, func(t *testing.T, data []byte) {
		records := ReadSpan(endless(data), Span{Length: 1 << 40, LargestBlock: len(raw)})
		if payloadBytes(records); records.Err() == nil {
			t.Error("zeros passed for blocks")
		}
	})
}

// The checksum is sound here, so that only the records' own lengths can be wrong.
func FuzzRecords(f *testing.F) {
	fuzztest.Seed(f, soundRecords())
	f.Add(append(binary.AppendUvarint(nil, 1<<63), 0))
	f.Add(binary.AppendUvarint(binary.AppendUvarint(nil, 1<<63-1), 1<<63-1))
	fuzztest.Run(f, func(t *testing.T, raw []byte) {
		block, _ := appendBlock(nil, raw, codec.None)
		records := ReadSpan(bytes.NewReader(block), Span{Length: int64(len(block)), LargestBlock: len(raw)})
		if got := payloadBytes(records); got > len(raw)-2*int(records.Records()) {
			t.Errorf("%d records of %d bytes came out of %d bytes", records.Records(), got, len(raw))
		}
	})
}

// A fetch is a span of the map's index, and then its bytes.
func FuzzFetches(f *testing.F) {
	raw := soundRecords()
	block, _ := appendBlock(nil, raw, codec.Snappy)
	length := int64(len(block))
	for _, span := range []Span{{Length: length, LargestBlock: len(raw)}, {Length: -1}, {Length: 1 << 50}, {Length: length, LargestBlock: 1 << 62}} {
		encoded, _ := rpc.Marshal(span)
		fuzztest.Seed(f, encoded)
	}
	config, memory := Config{Dir: f.TempDir(), MergeFactor: 2, MergeBytes: 1 << 20, SpillFraction: 0.5}, memoryOf(4<<10)
	fuzztest.Run(f, func(t *testing.T, data []byte) {
		span, err := rpc.Unmarshal[Span](data)
		if err != nil {
			return
		}
		inbox := NewInbox(config, memory)
		defer inbox.Close()
		var records *Merger
		if err = inbox.AddRemote(0, bytes.NewReader(block), span); err == nil {
			records, _, err = inbox.Finish(func(float64) {})
		}
		if err == nil {
			payloadBytes(records)
			err = records.Err()
		}
		if _, blamesMap := errors.AsType[*MapOutputError](err); err != nil && !blamesMap && !errors.Is(err, ErrCutShort) {
			t.Errorf("the map would not run again after %v", err)
		} else if err == nil && span.Length != 0 && span.Length != length {
			t.Errorf("%d bytes passed for a span of %d", length, span.Length)
		}
	})
}

func FuzzRecordFiles(f *testing.F) {
	file := func(block []byte) []byte {
		var stored bytes.Buffer
		w := NewRecordFileWriter(&stored, "", codec.None)
		w.encoded = slices.Concat(w.encoded, w.marker, block)
		_ = w.Close()
		return stored.Bytes()
	}
	for used := range codec.Zstd + 1 {
		block, _ := appendBlock(nil, soundRecords(), used)
		fuzztest.Seed(f, file(block))
	}
	for _, raw := range []string{"\x00", "\x01\x01a", "\xff\xff"} {
		block, _ := appendBlock(nil, []byte(raw), codec.None)
		f.Add(file(block))
	}
	// Both the header and snappy claim a gibibyte.
	f.Add(file([]byte("\x01\x01\x05\x00\x00\x00\x00\x00\x00\x40checksum\x80\x80\x80\x80\x04")))
	const inputBytes, zstdRatio = 1 << 10, 1 << 15
	fuzztest.RunWithin(f, 2*inputBytes*zstdRatio, func(t *testing.T, data []byte) {
		read := func(size, start int64) error {
			records, err := OpenRecordFile(bytes.NewReader(data), size, start, size)
			if err != nil {
				return err
			}
			for records.Next() {
				_, _ = records.Key(), records.Value()
			}
			return records.Err()
		}
		size := int64(min(len(data), inputBytes))
		if _ = read(size, size/2); read(size, 0) == nil && read(size-1, 0) == nil {
			t.Error("a file passed without its last byte")
		}
	})
}
