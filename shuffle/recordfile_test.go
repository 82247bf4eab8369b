package shuffle

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mrnode/mrnode/shuffle/codec"
)

func makeRecordFile(t *testing.T, count int, blockCodec codec.Codec) (file []byte, records []string) {
	var buffer bytes.Buffer
	w := NewRecordFileWriter(&buffer, "label", blockCodec)
	for i := range count {
		key, value := fmt.Sprint(i), strings.Repeat("v", i*i%900+100_000*oneIf(i == 77))
		if records = append(records, key+"="+value); w.Add([]byte(key), []byte(value)) != nil {
			t.Fatal("a record was refused")
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return buffer.Bytes(), records
}

// readCut reads a file as the ranges between the given offsets.
func readCut(file []byte, cuts ...int) (records []string, failures error) {
	cuts = slices.Compact(slices.Sorted(slices.Values(append(cuts, 0, len(file)))))
	for i := 1; i < len(cuts); i++ {
		r, err := OpenRecordFile(bytes.NewReader(file), int64(len(file)), int64(cuts[i-1]), int64(cuts[i]))
		if err == nil {
			for r.Next() {
				records = append(records, string(r.Key())+"="+string(r.Value()))
			}
			err = r.Err()
		}
		failures = errors.Join(failures, err)
	}
	return records, failures
}

// nearMarkers lists the offsets around each frame's header.
func nearMarkers(file []byte) (offsets []int) {
	marker := file[len(recordFileMagic):][:markerBytes]
	for at := range file {
		if bytes.HasPrefix(file[at:], marker) {
			for _, by := range []int{-1, 0, 1, markerBytes - 1, markerBytes, frameHeaderBytes - 1} {
				offsets = append(offsets, at+by)
			}
		}
	}
	return offsets
}

func TestARecordFileCanBeCutAnywhere(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, count := range []int{0, 1, 400} {
		for _, blockCodec := range []codec.Codec{codec.None, codec.Snappy} {
			file, want := makeRecordFile(t, count, blockCodec)
			for _, cut := range nearMarkers(file) {
				if got, err := readCut(file, cut, r.IntN(len(file))); err != nil || !slices.Equal(got, want) {
					t.Fatalf("%d records cut at %d: got %d, and %v", count, cut, len(got), err)
				}
			}
		}
	}
}

func TestADamagedRecordFileIsAnError(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	file, want := makeRecordFile(t, 400, codec.Snappy)
	for _, at := range nearMarkers(file) {
		if _, err := readCut(file[:at], r.IntN(at), max(0, at-markerBytes)); err == nil {
			t.Errorf("a file that ends after %d of %d bytes passed", at, len(file))
		}
		flipped := bytes.Clone(file)
		flipped[at] ^= 0x40
		if got, err := readCut(flipped, at, r.IntN(at)); err == nil && !slices.Equal(got, want) {
			t.Errorf("damage at byte %d changed the records", at)
		}
	}
	if _, err := readCut(slices.Concat(file, file), len(file)); err == nil {
		t.Error("two files in one passed")
	}
}
