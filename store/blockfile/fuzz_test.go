package blockfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/mrnode/mrnode/gossip/fuzztest"
)

func FuzzReplicas(f *testing.F) {
	id := ID{Index: 7}
	fuzztest.Seed(f, Encode(id, []byte("a few bytes")))
	f.Add(Encode(id, make([]byte, PacketBytes+1)))
	f.Add(AppendTrailer(nil, id, MaxBytes, nil))
	fuzztest.Run(f, func(t *testing.T, data []byte) {
		// With the footer's checksum mended, the lengths in it are all that can refuse it.
		if data = slices.Clone(data); len(data) >= footerBytes {
			footer := data[len(data)-footerBytes:]
			binary.LittleEndian.PutUint64(footer[36:], xxhash.Sum64(footer[:36]))
		}
		decoded, err := Decode(id, data)
		if err != nil && !errors.Is(err, ErrCorrupt) && !errors.Is(err, ErrNewer) {
			t.Errorf("repair would not know what to do with %v", err)
		}
		r, openErr := NewReaderAt(bytes.NewReader(data), int64(len(data)))
		if openErr != nil || r.Expect(id) != nil {
			return
		}
		read, readErr := io.ReadAll(io.NewSectionReader(r, 0, r.Size()))
		if (readErr == nil) != (err == nil) || err == nil && !bytes.Equal(read, decoded) {
			t.Errorf("read %d bytes (%v), but decoded %d (%v)", len(read), readErr, len(decoded), err)
		}
	})
}
