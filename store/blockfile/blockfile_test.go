package blockfile

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/cespare/xxhash/v2"
)

var testID = ID{Content: [16]byte{1, 2, 3}, Index: 7}

func randomBytes(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func openEncoded(t *testing.T, encoded []byte) (*Reader, *os.File) {
	t.Helper()
	f, err := os.Create(filepath.Join(t.TempDir(), "replica"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = f.Close() })
	if _, err := f.Write(encoded); err != nil {
		t.Fatal(err)
	}
	r, err := NewReader(f)
	if err != nil {
		t.Fatal(err)
	}
	return r, f
}

func TestStoredFormDoesNotChange(t *testing.T) {
	const want = "68656c6c6f" + "4b88286864440a2e" + // data and its checksum
		"01020300000000000000000000000000" + "07000000" + "0500000000000000" + "01000000" + "4d52424b" + "3a35444aed067032"
	if got := hex.EncodeToString(Encode(testID, []byte("hello"))); got != want {
		t.Errorf("encoded as %s", got)
	}
}

func TestRangesReadLikeAByteSlice(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, size := range []int{0, 1, PacketBytes - 1, PacketBytes, PacketBytes + 1, 4 * PacketBytes, 5*PacketBytes + 17} {
		data := randomBytes(size)
		r, _ := openEncoded(t, Encode(testID, data))
		if r.Size() != int64(size) {
			t.Fatalf("size %d, want %d", r.Size(), size)
		}
		nearBoundary := func() int {
			return max(0, rng.IntN(7)*PacketBytes+[]int{0, 0, -1, 1, rng.IntN(PacketBytes)}[rng.IntN(5)])
		}
		for range 200 {
			offset, length := int64(nearBoundary()), max(1, nearBoundary())
			got, want := make([]byte, length), make([]byte, length)
			n, err := r.ReadAt(got, offset)
			wantN, wantErr := bytes.NewReader(data).ReadAt(want, offset)
			if !errors.Is(err, wantErr) || !bytes.Equal(got[:n], want[:wantN]) {
				t.Fatalf("%d bytes at %d of %d: got %d, %v; want %d, %v", length, offset, size, n, err, wantN, wantErr)
			}
		}
	}
}

type recordingSource struct {
	io.ReaderAt
	buffers [][]byte
}

func (s *recordingSource) ReadAt(p []byte, offset int64) (int, error) {
	s.buffers = append(s.buffers, p)
	return s.ReaderAt.ReadAt(p, offset)
}

func TestWholePacketsGoStraightIntoTheBuffer(t *testing.T) {
	encoded := Encode(testID, randomBytes(5*PacketBytes))
	source := &recordingSource{ReaderAt: bytes.NewReader(encoded)}
	r, err := NewReaderAt(source, int64(len(encoded)))
	if err != nil {
		t.Fatal(err)
	}
	source.buffers = nil
	p := make([]byte, 3*PacketBytes)
	if _, err := r.ReadAt(p, PacketBytes); err != nil || len(source.buffers) != 1 || &source.buffers[0][0] != &p[0] {
		t.Errorf("%d reads, error %v; want one, into the caller's buffer", len(source.buffers), err)
	}
}

func TestEveryFlippedBitAndTruncationIsFound(t *testing.T) {
	encoded := Encode(testID, randomBytes(100))
	for bit := range len(encoded) * 8 {
		damaged := slices.Clone(encoded)
		damaged[bit/8] ^= 1 << (bit % 8)
		if _, err := Decode(testID, damaged); !errors.Is(err, ErrCorrupt) {
			t.Fatalf("bit %d: %v", bit, err)
		}
	}
	for cut := 1; cut <= len(encoded); cut++ {
		for _, damaged := range [][]byte{encoded[cut:], encoded[:len(encoded)-cut]} {
			if _, err := Decode(testID, damaged); !errors.Is(err, ErrCorrupt) {
				t.Fatalf("%d bytes cut: %v", cut, err)
			}
		}
	}
}

func TestDamageCostsOnlyItsPacket(t *testing.T) {
	data := randomBytes(3 * PacketBytes)
	encoded := Encode(testID, data)
	encoded[PacketBytes+5] ^= 1
	r, _ := openEncoded(t, encoded)
	p := make([]byte, len(data))
	if n, err := r.ReadAt(p, 0); n != PacketBytes || !errors.Is(err, ErrCorrupt) {
		t.Errorf("across the damage: %d, %v", n, err)
	}
	if n, err := r.ReadAt(p[:1], PacketBytes+100); n != 0 || !errors.Is(err, ErrCorrupt) {
		t.Errorf("beside the damage: %d, %v", n, err)
	}
	if n, err := r.ReadAt(p[:PacketBytes], 2*PacketBytes); err != nil || !bytes.Equal(p[:n], data[2*PacketBytes:]) {
		t.Errorf("after the damage: %d, %v", n, err)
	}
}

func TestMisplacedBytesAreFound(t *testing.T) {
	data := randomBytes(2 * PacketBytes)
	sums, other := AppendSums(nil, testID, 0, data), ID{Content: testID.Content, Index: 8}
	for name, encoded := range map[string][]byte{
		"packets swapped with their checksums": AppendTrailer(
			slices.Concat(data[PacketBytes:], data[:PacketBytes]), testID, int64(len(data)), []Sum{sums[1], sums[0]}),
		"another block":                   Encode(other, data),
		"another block, under our footer": AppendTrailer(slices.Clone(data), testID, int64(len(data)), AppendSums(nil, other, 0, data)),
	} {
		if _, err := Decode(testID, encoded); !errors.Is(err, ErrCorrupt) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestTruncationUnderAnOpenReaderIsNotAnEnd(t *testing.T) {
	r, f := openEncoded(t, Encode(testID, randomBytes(2*PacketBytes)))
	if err := f.Truncate(PacketBytes); err != nil {
		t.Fatal(err)
	}
	if _, err := io.ReadAll(io.NewSectionReader(r, 0, r.Size())); !errors.Is(err, ErrCorrupt) {
		t.Errorf("got %v", err)
	}
}

// footerOnly is a replica of any length that ends with the given footer.
type footerOnly []byte

func (f footerOnly) ReadAt(p []byte, _ int64) (int, error) { return copy(p, f), nil }

func TestImpossibleSizesAreRefused(t *testing.T) {
	for _, size := range []int64{-1, 1 << 30, MaxBytes + 1, 1 << 60, 1<<63 - 1} {
		if _, err := NewReaderAt(footerOnly(AppendTrailer(nil, testID, size, nil)), 1000); !errors.Is(err, ErrCorrupt) {
			t.Errorf("size %d: %v", size, err)
		}
	}
	if _, err := NewReaderAt(footerOnly(AppendTrailer(nil, testID, 1<<60, nil)), encodedBytes(1<<60)); !errors.Is(err, ErrCorrupt) {
		t.Errorf("a vast sparse file: %v", err)
	}
}

func TestNewerVersionIsNotCalledCorrupt(t *testing.T) {
	footer := Encode(testID, nil)
	binary.LittleEndian.PutUint32(footer[28:], version+1)
	binary.LittleEndian.PutUint64(footer[36:], xxhash.Sum64(footer[:36]))
	if _, err := Decode(testID, footer); !errors.Is(err, ErrNewer) || errors.Is(err, ErrCorrupt) {
		t.Errorf("got %v", err)
	}
}
